# The lab has no route out. Its own image stands in for the one that the blueprint names.
image=/var/lib/lab/debian.qcow2
[[ -r $image ]] || ctx abort_operation "$image is missing"
ctx logger info "Taking $image for ${CATALOG_URL:?}/${DISK:?}"
ctx instance runtime-properties vm_image "$image"
