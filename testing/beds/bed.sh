#!/usr/bin/env bash
# Runs a command as root in one of the systems of beds.txt, with no network but loopback. The current
# folder is shared, at the same path. Needs root on x86-64.
#
#   testing/beds/bed.sh NAME COMMAND...
#
# With SHARE_NETWORK=1, a bed of namespaces is on the caller's network.
# What a bed needs is fetched on first use, and kept under ~/.cache/profrt/beds.
set -euo pipefail
shopt -s inherit_errexit
HERE=$(dirname "$(readlink -f "$0")")
# shellcheck source=scripts/apt.sh
source "$HERE/../../scripts/apt.sh"
# shellcheck source=scripts/packages.sh
source "$HERE/../../scripts/packages.sh"
# shellcheck source=testing/beds/parts.sh
source "$HERE/parts.sh"

die() { echo "bed.sh: $*" >&2 && exit 125; }

GUEST_PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

run_in_namespaces() {
  local network=(--net)
  install_packages iproute2
  if [[ ${SHARE_NETWORK-} ]]; then network=(); fi
  unshare --mount --pid --ipc "${network[@]}" --fork --kill-child "$HERE/enter.sh" "$root" \
    env -i PATH=$GUEST_PATH HOME=/root "$@"
}

# With Podman's default seccomp filter and capabilities. Its default limits are above some
# machines' hard limits.
run_in_podman() {
  install_packages podman runc
  unshare --mount podman --root "$job/store" --runroot "$job/run" --tmpdir "$job/tmp" \
    --storage-driver vfs --cgroup-manager cgroupfs --events-backend none --runtime runc \
    run --rm --network none --ulimit "nofile=$(ulimit -Hn)" --ulimit nproc=4096 --tmpfs /tmp \
    --volume "$PWD:$PWD" --workdir "$PWD" --rootfs "$root" "$@"
}

run_in_gvisor() {
  local gvisor word
  install_packages jq
  gvisor=$(part gvisor)
  for word; do printf %s "$word" | jq -Rs .; done |
    jq -s --arg root "$root" --arg here "$PWD" --arg path "PATH=$GUEST_PATH" '
    (["CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "SETGID", "SETUID", "SYS_CHROOT"] | map("CAP_" + .))
    as $caps | {
      ociVersion: "1.0.0",
      root: {path: $root, readonly: true},
      process: {
        args: ., cwd: $here, user: {uid: 0, gid: 0}, env: [$path, "HOME=/root"],
        capabilities: {bounding: $caps, effective: $caps, permitted: $caps}
      },
      mounts: [
        {destination: "/proc", type: "proc", source: "proc"},
        {destination: "/tmp", type: "tmpfs", source: "tmpfs"},
        {destination: $here, type: "bind", source: $here, options: ["rbind", "rw"]}
      ],
      linux: {namespaces: [{type: ("pid", "network", "ipc", "uts", "mount")}]}
    }' >"$job/config.json"
  # Through a pipe, because runsc writes a redirected file from its start.
  unshare --mount "$gvisor/usr/bin/runsc" --root "$job/state" --network=none --ignore-cgroups \
    run --bundle "$job" "bed$$" </dev/null 2>&1 | cat
}

run_in_qemu() {
  local kernel qemu console share=security_model=none,multidevs=remap
  if [[ $architecture == arm64 ]]; then
    install_packages qemu-system-arm
    # With pointer authentication, by an algorithm that is cheap to emulate.
    qemu=(qemu-system-aarch64 -M virt -cpu "max,pauth-impdef=on") console=ttyAMA0
  else
    install_packages qemu-system-x86
    qemu=(qemu-system-x86_64 -M q35 -cpu max) console=ttyS0
  fi
  kernel=$(part kernel "${runner%/*}" "$architecture" "${runner#*/}")
  echo "$PWD" >"$job/folder"
  echo "cd ${PWD@Q} && exec env -i PATH=$GUEST_PATH HOME=/root ${*@Q}" >"$job/command"
  cp "$HERE/vm_init.sh" "$job/init"
  cat "$kernel/initrd" <(cd "$job" && echo init | cpio --quiet -o -H newc) >"$job/initrd"
  # Without no_timer_check, an x86 guest on a busy machine panics as it sets up its timer.
  # With -icount its clocks count instructions. Otherwise they run on while the emulator waits for a
  # core, and threads are charged for time in which no tick can come. A second processor would stand
  # still for seconds this way.
  "${qemu[@]}" -accel tcg -icount shift=3,sleep=off -smp 1 -m 1536 \
    -nic none -nodefaults -display none -no-reboot \
    -virtfs "local,path=${root//,/,,},mount_tag=root,$share,readonly=on" \
    -virtfs "local,path=${job//,/,,},mount_tag=job,$share" \
    -virtfs "local,path=${PWD//,/,,},mount_tag=folder,$share" \
    -serial stdio -kernel "$kernel/vmlinuz" -initrd "$job/initrd" \
    -append "console=$console quiet loglevel=1 panic=-1 no_timer_check mitigations=off" </dev/null |
    sed -u 's/\r$//; /reboot: Restarting system/d'
  [[ -s $job/status ]] || die "the guest ended before the command did"
  return "$(<"$job/status")"
}

(($# >= 2)) || die "usage: testing/beds/bed.sh NAME COMMAND..."
read -r _ programs root_name runner < <(awk -v name="$1" '$1 == name' "$HERE/beds.txt") ||
  die "there is no bed named $1; testing/beds/beds.txt lists them"
[[ $EUID == 0 && $HOSTTYPE == x86_64 ]] || die "the beds need root on x86-64"
shift
architecture=$(debian_architecture "${programs%%-*}")
root=$(part root "${root_name/own/$(own_suite)}" "$architecture")
job=$(mktemp -d)
trap 'rm -rf "$job"' EXIT
case $runner in
  */*) run_in_qemu "$@" ;;
  *) "run_in_$runner" "$@" ;;
esac
