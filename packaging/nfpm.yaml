# packaging/build runs nfpm on this, in a folder that holds the binary and what it generates.
name: damper
version: ${VERSION}
arch: ${GOARCH}
section: admin
maintainer: The Damper authors
homepage: https://github.com/damperhq/damper
license: Apache-2.0
description: |-
  GitOps daemon for OpenStack and libvirt
  Damper checks Heat templates and Cloudify blueprints against policy,
  applies them and repairs drift.
recommends: [ca-certificates]
overrides:
  deb: {depends: [systemd (>= 251)]}
  rpm: {depends: [systemd >= 251]}
umask: 0o022
scripts:
  postinstall: after-install
  preremove: before-remove
contents:
  - {src: damper, dst: /usr/bin/damper, file_info: {mode: 0o755}}
  - {src: damper.service, dst: /usr/lib/systemd/system/damper.service}
  - {src: damper.sysusers, dst: /usr/lib/sysusers.d/damper.conf}
  - {dst: /etc/damper, type: dir, file_info: {mode: 0o755}}
  - {src: config.yaml, dst: /etc/damper/config.yaml, type: config|noreplace, file_info: {mode: 0o640}}
  - {src: clouds.yaml, dst: /etc/damper/clouds.yaml, type: config|noreplace, file_info: {mode: 0o600}}
  - {dst: /etc/damper/credentials, type: dir, file_info: {mode: 0o700}}
  - {dst: /etc/damper/secrets, type: dir, file_info: {mode: 0o700}}
  - {src: man/*, dst: /usr/share/man/man1/}
  - {src: docs, dst: /usr/share/doc/damper, type: tree}
  - {src: LICENSE, dst: /usr/share/doc/damper/copyright}
  - {src: completion.bash, dst: /usr/share/bash-completion/completions/damper}
  - {src: completion.fish, dst: /usr/share/fish/vendor_completions.d/damper.fish}
  - {src: completion.zsh, dst: /usr/share/zsh/vendor-completions/_damper, packager: deb}
  - {src: completion.zsh, dst: /usr/share/zsh/site-functions/_damper, packager: rpm}
