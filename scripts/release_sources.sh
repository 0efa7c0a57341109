#!/usr/bin/env bash
# Fetches the source code of the shared libraries in the archives that scripts/release.sh wrote to
# DIRECTORY, and packs it there. The LGPL and GPL ask that it be published beside them.
#
#   scripts/release_sources.sh DIRECTORY
set -euo pipefail
if (($# != 1)) || [[ ! -d $1 ]]; then
  echo "usage: scripts/release_sources.sh DIRECTORY    (where scripts/release.sh wrote)" >&2
  exit 2
fi
destination=$(realpath -- "$1")
# shellcheck source=scripts/workspace.sh
source "$(dirname "$0")/workspace.sh"
source scripts/version.sh
source scripts/apt.sh

list=$(for archive in "$destination/profrt-$VERSION"-*.tar.gz; do
  tar -xzOf "$archive" --wildcards '*/third-party/README' || exit
done | awk '/^shared +[^ ]+=[^ ]+$/ { print $2 }' | sort -u)
mapfile -t sources <<<"$list"

name=profrt-$VERSION-third-party-sources
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/$name"
private_apt "$(own_suite)" source
(cd "$work/$name" && apt-get -qq source --only-source --download-only "${sources[@]}" >/dev/null)
tar --sort=name --owner=0 --group=0 -cf "$destination/$name.tar" -C "$work" "$name"
echo "$destination/$name.tar"
