for property in vm_image vm_cloudinit; do
  disk=$(ctx instance runtime-properties $property) || continue
  ctx logger info "Removing $disk"
  sudo rm -f -- "$disk" || exit
done
