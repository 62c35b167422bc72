# The lab's hosts have all that is needed, so this only makes sure.
for program in qemu-img genisoimage iptables; do
  sudo sh -c "command -v $program" || exit
done
virsh --connect qemu:///system version
