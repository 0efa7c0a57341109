#!/bin/sh
# The first process of an emulated bed: mounts what bed.sh shares, and runs its command.
set -e
/bin/busybox --install -s /bin
export PATH=/bin
while read -r module; do insmod "/$module"; done </modules
share() { mkdir -p "$2" && mount -t 9p -o "trans=virtio,version=9p2000.L,msize=262144$3" "$1" "$2"; }
scratch() { mkdir -p "$2" && mount -t "$1" "$1" "$2"; }

share root /lower ,ro,cache=loose
scratch tmpfs /upper
mkdir /upper/files /upper/work /new
mount -t overlay -o lowerdir=/lower,upperdir=/upper/files,workdir=/upper/work overlay /new
scratch proc /new/proc
scratch sysfs /new/sys
scratch devtmpfs /new/dev
scratch devpts /new/dev/pts
scratch tmpfs /new/dev/shm
scratch tmpfs /new/tmp
ln -s /proc/self/fd /new/dev/fd
share job /new/.job
share folder "/new$(cat /new/.job/folder)" ,cache=loose
ip link set lo up

# shellcheck disable=SC2016
exec switch_root /new /bin/sh -c '
  sh /.job/command </dev/null
  echo $? >/.job/status
  busybox sync
  busybox reboot -f'
