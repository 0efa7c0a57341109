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

# put MODE SOURCE NAME. The rename leaves a running server with its old library, and never lets a
# starting one load half of the new.
put() {
  "${sudo[@]}" install -D -m "$1" "$2" "$target/$3.new"
  "${sudo[@]}" mv -fT "$target/$3.new" "$target/$3"
}

filled=$(mktemp)
trap 'rm -f "$filled"' EXIT
# put_template NAME DIRECTORY
put_template() {
  local text rpath=" -Wl,-rpath,\${libdir}"
  if [[ $prefix == /usr ]]; then rpath=; fi
  text=$(<"scripts/templates/$1.in")
  text=${text//@PREFIX@/"${prefix// /\\ }"}
  text=${text//@RPATH@/"$rpath"}
  text=${text//@VERSION@/$VERSION}
  printf '%s\n' "${text//@MAJOR@/$MAJOR}" >"$filled"
  put 644 "$filled" "$2/$1"
}

put 644 bazel-bin/libprofrt.so "lib/libprofrt.so.$VERSION"
"${sudo[@]}" ln -sfT "libprofrt.so.$VERSION" "$target/lib/libprofrt.so.$MAJOR"
"${sudo[@]}" ln -sfT "libprofrt.so.$MAJOR" "$target/lib/libprofrt.so"
put 755 bazel-bin/tools/cli/profrt-fleet libexec/profrt/profrt-fleet
put 755 bazel-bin/tools/cli/profrt bin/profrt
put 644 tools/cli/profrt.1 share/man/man1/profrt.1
put 644 tools/cli/completion.bash share/bash-completion/completions/profrt
for header in runtime/api/include/profrt/*; do
  put 644 "$header" "include/profrt/${header##*/}"
done
put_template profrt.pc lib/pkgconfig
put_template profrt-config.cmake lib/cmake/profrt
put_template profrt-config-version.cmake lib/cmake/profrt
put 644 LICENSE share/doc/profrt/copyright

# The loader finds /usr/local/lib only through its cache.
if [[ $target == /usr || $target == /usr/local ]] && ((EUID == 0 || ${#sudo[@]})); then
  "${sudo[@]}" /sbin/ldconfig
fi
echo "Installed profrt $VERSION under $target"
