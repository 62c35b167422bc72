# Runs damper_job, and ends the whole process group if the input ends first: when Damper cancels, dies or is cut off.
# The braces make the shell read all of this before the input is put to that use.
{
  exec 3<&0 </dev/null
  (trap '' TERM; read -r _ <&3; kill -s TERM 0; sleep 5; kill -s KILL 0) >/dev/null 2>&1 &
  damper_watch=$! damper_stopped=
  trap damper_stopped=1 TERM
  (damper_job) 3<&-
  damper_status=$?
  [ "$damper_stopped" ] && kill -s KILL 0
  { kill -s KILL $damper_watch; wait $damper_watch; } 2>/dev/null
  # What the job left in the background may hold the streams open, so their end is marked.
  printf '\n%s %s\n' "$damper_mark" $damper_status
  printf '\n%s %s\n' "$damper_mark" $damper_status >&2
  exit
}
