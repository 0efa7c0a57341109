#!/usr/bin/env bash
# Tries what scripts/release.sh wrote to RELEASE for this machine: the archive, the wheel and the
# Debian package. As root it also uses each x86-64 archive that is there on a bare system.
#
#   scripts/test_release.sh RELEASE [BAZEL_OPTION...]
set -euo pipefail
shopt -s inherit_errexit
if [[ ! -d ${1-} ]]; then
  echo "usage: scripts/test_release.sh RELEASE [BAZEL_OPTION...]" >&2
  exit 2
fi
release=$(realpath -- "$1")
bazel_options=("${@:2}")
# shellcheck source=scripts/workspace.sh
source "$(dirname "$0")/workspace.sh"
source scripts/version.sh
source scripts/systems.sh
install_packages "${RELEASE_TEST_PACKAGES[@]}"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'echo "release: failed at line $LINENO: $BASH_COMMAND" >&2' ERR

unpack() {
  mkdir -p "$2"
  tar -xzf "$release/profrt-$VERSION-$1.tar.gz" --strip-components=1 -C "$2"
}

check_notices() {
  local notices=$1/share/doc/profrt/third-party name
  for name in abseil curl elfutils gcc-'*' glibc libiberty musl openssl re2; do
    compgen -G "$notices/$name.txt" >/dev/null
  done
  [[ -s $notices/licences/LGPL-2.1 && -s $notices/licences/Apache-2.0 ]]
  # The code under the LGPL is in a library that can be replaced.
  for name in profrt profrt-fleet; do
    [[ $(nm --dynamic --undefined-only "$1/lib/profrt/$name") == *rust_demangle* ]]
  done
}

# use_in_bed SYSTEM PROGRAMS BED
use_in_bed() (
  built=$(build_for "$2" //testing:skew_host //testing/hosts:libfirst_plugin.so)
  unpack "$1" "$work/$3/a prefix"
  cd "$work/$3"
  cp "$built"/testing/{skew_host,hosts/libfirst_plugin.so} "$CHECKOUT/testing/beds/use_archive.sh" .
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=store.test \
    -addext subjectAltName=DNS:store.test -keyout key -out certificate 2>/dev/null
  # The store and the bed share a loopback that nothing else is on.
  # shellcheck disable=SC2016
  timeout -s KILL 120 unshare --net --pid --fork --kill-child --mount-proc bash -ec '
    ip link set lo up
    exec 3< <(python3 "$0/https_store.py" certificate key)
    read -r port <&3
    SHARE_NETWORK=1 "$0/bed.sh" "$1" sh use_archive.sh "$port"
    read -r -t 5 request <&3
    [[ $request == /ingest\?name=archive* ]]' "$CHECKOUT/testing/beds" "$3"
  echo "The $1 archive works in $3"
)

unpack "$HOSTTYPE-gnu" "$work/a prefix"
check_notices "$work/a prefix"
scripts/test_prefix.sh "$work/a prefix"

/usr/bin/python3 -m venv "$work/venv"
"$work/venv/bin/pip" install --quiet --no-index --find-links "$release" profrt
scripts/test_prefix.sh "$work/venv"

dpkg-deb --extract "$release/profrt_${VERSION}_$(debian_architecture "$HOSTTYPE").deb" "$work/deb"
diff -r -x profrt.pc -x 'profrt.1*' -x changelog.gz "$work/a prefix" "$work/deb/usr"

if [[ $EUID == 0 && $HOSTTYPE == x86_64 ]]; then
  # A bed is fetched on first use, which needs the network.
  for bed in "x86_64-gnu x86_64-gnu-2.28 glibc-2.28" "x86_64-musl x86_64-musl musl"; do
    read -r system programs name <<<"$bed"
    [[ -e $release/profrt-$VERSION-$system.tar.gz ]] || continue
    (cd "$work" && "$CHECKOUT/testing/beds/bed.sh" "$name" true)
    use_in_bed "$system" "$programs" "$name"
  done
fi
