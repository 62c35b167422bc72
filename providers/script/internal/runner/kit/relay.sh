# Makes the attempt's folder, passes on the calls of ctx, and cleans up when its input ends.
# $parent, $stack and $attempt are set before this text; what follows it writes files and answers.
base=${parent:-${CFY_EXEC_TEMP:-/var/tmp}}/damper-$(id -u)
ours() { [ -O "$base" ] && [ ! -L "$base" ]; }
# Others may pass through, as QEMU must to reach a disk, but can neither list nor write.
umask 066
# An attempt that ends removes these folders if they are empty, perhaps just now.
for try in 1 2 3 4 5; do
  mkdir -p "$base" && ours && mkdir -p "$base/$stack" && mkdir -m 700 "$base/$stack/$attempt" && break
done
ours && cd "$base/$stack/$attempt" || { echo "$base cannot be made, or belongs to another user" >&2; exit 1; }
umask 077

finish() {
  kill "$relay"
  for waiting in calls/*.done; do [ -p "$waiting" ] && echo 1<>"$waiting"; done
  cd ../../.. && rm -rf "${base##*/}/$stack/$attempt" && rmdir "${base##*/}/$stack" "${base##*/}"
} 2>/dev/null
trap finish EXIT
trap exit HUP PIPE TERM

# Python's cache is made here, so that it can be removed even if root fills it.
mkdir -p bin calls files python/cloudify/__pycache__ && mkfifo calls/queue || exit
while read -r call; do cat "calls/$call"; done <>calls/queue &
relay=$!
