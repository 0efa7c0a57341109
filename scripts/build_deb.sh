#!/usr/bin/env bash
# Builds the Debian package for this machine's processor, and prints its path.
#
#   scripts/build_deb.sh [DIRECTORY]     the current directory by default
set -euo pipefail
if (($# > 1)) || [[ ${1-} == -* ]]; then
  echo "usage: scripts/build_deb.sh [DIRECTORY]" >&2
  exit 2
fi
mkdir -p -- "${1:-.}"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
package=$("$(dirname "$0")/release.sh" "$work" "$HOSTTYPE-gnu" | grep '\.deb$')
mv -- "$package" "${1:-.}/"
realpath -- "${1:-.}/${package##*/}"
