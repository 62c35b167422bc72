#!/bin/sh
# Runs the template's user data, if it is a script.
folder=/var/lib/heat-cfntools
log=/var/log/heat-provision.log
(umask 077 && : >>"$log")
status=0
if [ "$(head -c 2 "$folder/cfn-userdata")" = '#!' ]; then
  chmod 700 "$folder/cfn-userdata"
  { "$folder/cfn-userdata" 2>&1; echo $? >"$folder/cfn-userdata.status"; } | tee -a "$log"
  status=$(cat "$folder/cfn-userdata.status")
fi
echo "User data ended with status $status" | tee -a "$log"
[ "$status" = 0 ] && touch "$folder/provision-finished"
exit "$status"
