# The settings of the Damper service. Each key is a flag of "damper run", with _ for -.
#   sudo damper doctor             checks them
#   sudo systemctl reload damper   puts them in force
# credential:NAME stands for the file /etc/damper/credentials/NAME. A new or changed one takes a restart.

# What to follow.
#repo: https://git.example.org/ops/cloud.git
#branch: main
#interval: 1m
#drift_interval: 10s
#git_token_file: credential:git-token

# For a repository over SSH.
#ssh_key: credential:deploy-key
#known_hosts: /etc/damper/known_hosts

# To follow only commits that one of these GPG or SSH keys has signed.
#signers: [/etc/damper/signers]

# Where stacks are built unless they say otherwise: an entry of /etc/damper/clouds.yaml, and a KVM host.
#os_cloud: prod
#libvirt_uri: qemu+ssh://damper@kvm1.example.org/system?keyfile=credential:kvm-key
#libvirt_known_hosts: [/etc/damper/known_hosts]

# What the repository may use. Without these it has those two, no secret of /etc/damper/secrets, and no scripts.
#allow_cloud: [prod, staging]
#allow_libvirt: ["qemu+ssh://damper@*.example.org/system?keyfile=credential:kvm-key"]
#allow_secret: [web_*]
#allow_scripts: [ssh]

# Rules that the repository can neither waive nor switch off.
#mandatory_policy: /etc/damper/policy

# For files encrypted with SOPS.
#age_key: credential:age-key

# Where guests signal and poll, for templates with wait conditions or deployments.
#listen: 192.0.2.10:8470

# Where to serve the page, the API, metrics and push webhooks. Commands on this host need none of it.
#api_listen: 127.0.0.1:8471
#api_url: https://damper.example.org
#webhook_secret_file: credential:webhook-secret

# To review pull requests and mark commits.
#forge: gitea
#forge_token_file: credential:forge-token

# Whom to tell of drift, denials, failures and plans that wait for approval.
#notify:
#  - {kind: slack, url_file: credential:slack-url}

# When stacks may change, and when they may not.
#windows:
#  - {stacks: [prod-*], days: mon-thu, hours: 09:00-16:00, zone: Europe/Berlin, repair: true}
#freezes:
#  - {from: 2027-12-20, until: 2028-01-02, zone: Europe/Berlin, reason: Year end}
