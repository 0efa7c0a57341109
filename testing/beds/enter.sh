#!/usr/bin/env bash
# enter.sh ROOT COMMAND...: for bed.sh, which runs it as the first process of new namespaces. So no
# mount or process outlives the command. Only /tmp, /dev and the current folder can be written.
set -euo pipefail
(($$ == 1)) || { echo "enter.sh must be the first process of new namespaces" >&2 && exit 125; }
root=$1 here=$PWD
shift

mount --bind "$root" "$root"
mount -t proc proc "$root/proc"
mount --rbind -o ro /sys "$root/sys"
mount -t tmpfs tmp "$root/tmp"
mount -t tmpfs -o mode=755 dev "$root/dev"
for node in null zero full random urandom tty; do
  touch "$root/dev/$node" && mount --bind "/dev/$node" "$root/dev/$node"
done
mkdir -m 1777 "$root"/dev/{shm,pts,.outside}
mount -t devpts -o newinstance,ptmxmode=666 devpts "$root/dev/pts"
ln -s pts/ptmx "$root/dev/ptmx"
ln -s /proc/self/fd "$root/dev/fd"
mkdir -p "$root$here"
mount --bind "$here" "$root$here"
mount -o remount,bind,ro "$root"
ip link set lo up

# Not chroot: the kernel refuses a new user namespace to a process in one.
cd "$root"
pivot_root . dev/.outside
export PATH=/bin
hash -r
umount -l /dev/.outside
cd "$here"
# This shell stays as pid 1, so that the command has the ordinary defaults for signals.
"$@"
exit
