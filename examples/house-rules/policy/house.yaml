# Each setting turns on a built-in rule: see "damper policy list".
flavors: [m1.tiny, m1.small, m1.medium]
images: [debian-*]
metadata: [owner]

# These only warn unless they are listed here.
enforce: [public-ssh, unhidden-secret]
