# /etc/damper/config.yaml. Each key is a flag of `damper run`.
repo: https://git.example.org/ops/cloud.git
branch: main
interval: 1m

# For a private repository, add to the unit: LoadCredential=git-token:/etc/damper/git-token
#git_token_file: /run/credentials/damper.service/git-token

# To review pull requests and mark commits, add to the unit: LoadCredential=forge-token:/etc/damper/forge-token
#forge: gitea
#forge_token_file: /run/credentials/damper.service/forge-token

# What the repository may use. Without these it has the default cloud and libvirt host, and no secret.
#allow_cloud: [prod]
#allow_libvirt: ["qemu+ssh://damper@*.kvm.example.org/system?keyfile=/run/credentials/damper.service/kvm-key"]
#allow_secret: [web_*]

# Rules that the repository can neither waive nor switch off.
#mandatory_policy: /etc/damper/policy

# Where guests signal and poll, for templates with wait conditions or deployments.
#listen: 192.0.2.10:8470

# For files encrypted with SOPS, add to the unit: LoadCredential=age-key:/etc/damper/age-key
#age_key: /run/credentials/damper.service/age-key

# To follow only commits that one of these GPG or SSH keys has signed.
#signers: [/etc/damper/signers]
