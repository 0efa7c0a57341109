#!/usr/bin/env bash
# Builds the library and the tool, and installs them under PREFIX.
#
#   [DESTDIR=STAGE] scripts/install.sh PREFIX [BAZEL_OPTION...]
set -euo pipefail
if [[ -z ${1-} || $1 == -* || ${2--} != -* ]]; then
  echo "usage: scripts/install.sh PREFIX [BAZEL_OPTION...]    (PREFIX such as /usr/local)" >&2
  exit 2
fi
prefix=$(realpath -ms -- "$1")
target=$(realpath -ms -- "${DESTDIR-}$prefix")
# shellcheck source=scripts/workspace.sh
source "$(dirname "$0")/workspace.sh"
source scripts/version.sh
source scripts/layout.sh

existing=$target
while [[ ! -e $existing ]]; do existing=$(dirname "$existing"); done
if [[ ! -d $existing ]]; then
  echo "cannot install under $target: $existing is not a directory" >&2
  exit 1
fi
sudo=()
if [[ ! -w $existing ]]; then
  if ! command -v sudo >/dev/null; then
    echo "cannot install under $target: $existing is not writable and there is no sudo" >&2
    exit 1
  fi
  sudo=(sudo)
fi

install_packages "${BUILD_PACKAGES[@]}"
bazel build "${@:2}" //:libprofrt.so //tools/cli:profrt //tools/cli:profrt-fleet

put_library_and_manuals bazel-bin/libprofrt.so "$prefix"
put 755 bazel-bin/tools/cli/profrt-fleet libexec/profrt/profrt-fleet
put 755 bazel-bin/tools/cli/profrt bin/profrt

# The loader finds /usr/local/lib only through its cache.
if [[ $target == /usr || $target == /usr/local ]] && ((EUID == 0 || ${#sudo[@]})); then
  "${sudo[@]}" /sbin/ldconfig
fi
echo "Installed profrt $VERSION under $target"
