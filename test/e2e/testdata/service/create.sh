echo "$GREETING"
cat /run/credentials/damper.service/clouds.yaml >/dev/null && reach='let in' || reach='shut out'
ctx instance runtime-properties shell "$(id -un), ${#GREETING}, $reach"
