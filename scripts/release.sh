#!/usr/bin/env bash
# Writes an archive and a Python wheel for each system, and a Debian package for each that has
# glibc. Prints their paths.
#
#   scripts/release.sh DIRECTORY [SYSTEM...] [BAZEL_OPTION...]
#
# SYSTEM is x86_64-gnu, x86_64-musl, aarch64-gnu or aarch64-musl; by default, all four.
set -euo pipefail
shopt -s inherit_errexit
usage() { sed -n '2,/^[^#]/s/^# \?//p' "$0" >&2 && exit 2; }
[[ ${1-} && $1 != -* ]] || usage
destination=$(realpath -m -- "$1")
shift
systems=()
while (($#)) && [[ $1 != -* ]]; do
  [[ $1 =~ ^(x86_64|aarch64)-(gnu|musl)$ ]] || usage
  systems+=("$1")
  shift
done
((${#systems[@]})) || systems=({x86_64,aarch64}-{gnu,musl})
mapfile -t systems < <(printf '%s\n' "${systems[@]}" | sort -u)
bazel_options=("$@")
mkdir -p "$destination"

# shellcheck source=scripts/workspace.sh
source "$(dirname "$0")/workspace.sh"
source scripts/version.sh
source scripts/layout.sh
source scripts/release/bundle.sh
source scripts/release/packaging.sh
source scripts/systems.sh
install_packages "${BUILD_PACKAGES[@]}" "${RELEASE_PACKAGES[@]}"

umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# One build of the tool serves both C libraries.
make_tool() {
  local target=$work/tool-$1 gnu musl gnu_sysroot musl_sysroot
  [[ ! -d $target ]] || return 0
  gnu=$(build_for "$1-gnu" //tools/bundle:{profrt,profrt-fleet,libiberty-demangle.so})
  musl=$(build_for "$1-musl" //tools/bundle:launch_{profrt,fleet})
  gnu_sysroot=$(sysroot_of "$1-gnu")
  musl_sysroot=$(sysroot_of "$1-musl")
  put_tool "$1" "$gnu_sysroot" "$gnu" "$musl"
  put_notices "$gnu_sysroot" "$musl_sysroot"
}

for system in "${systems[@]}"; do
  processor=${system%-*} libc=${system#*-} target=$work/profrt-$VERSION-$system
  make_tool "$processor"
  cp -a "$work/tool-$processor" "$target"
  built=$(build_for "$system" //:libprofrt.so //tools/bundle:profrt-execute)
  put_library_and_manuals "$built/libprofrt.so"
  put 755 "$built/tools/bundle/profrt-execute" libexec/profrt/profrt-execute

  make_archive "$target" "$processor" "$libc"
  make_wheel "$target" "$processor" "$libc"
  if [[ $libc == gnu ]]; then make_deb "$target" "$processor" "$libc"; fi
done
