# Adds Octavia, Designate, Swift and the guest programs to the root folder, under /opt/common.
# Their install scripts expect a booted machine, so the packages are only unpacked, and this list names what they depend on.
set -euo pipefail
packages=(
  octavia-common python3-{octavia,octavia-lib,arrow,cotyledon,distro,infinity,sqlalchemy-utils}
  designate-{common,api,central,mdns,worker} python3-{designate,edgegrid,ndg-httpsclient}
  swift swift-{proxy,account,container,object} python3-{swift,pyeclib} liberasurecode1
  cloud-init python3-{configobj,serial} heat-cfntools python3-boto
  python3-os-{collect,apply,refresh}-config python3-{pystache,dib-utils}
)
cd "$(mktemp -d)"
apt-get update -qq
apt-get download -qq "${packages[@]}"
for package in *.deb; do dpkg -x "$package" /opt/common; done
rm -r "$PWD"
cd /

echo /opt/common/usr/lib/python3/dist-packages >/usr/lib/python3/dist-packages/lab.pth
echo /opt/common/usr/lib/*-linux-gnu >/etc/ld.so.conf.d/lab.conf
ldconfig
python3 -m compileall -qq -x /tests/ /opt/common/usr/lib/python3/dist-packages || true

# The guest programs run on a real machine here: they must neither look for a metadata service nor reconfigure it.
mkdir -p /etc/cloud
cp /lab/etc/cloud.cfg /etc/cloud/
cp /lab/etc/os-collect-config.conf /etc/
mkdir -p /var/lib/heat-cfntools
echo '{"uuid": "00000000-0000-4000-8000-000000000000"}' >/var/lib/heat-cfntools/nova_meta.json
