#!/usr/bin/env bash
# Builds a Debian package of all that scripts/install.sh installs, and prints its path.
#
#   scripts/build_deb.sh [DIRECTORY]     the current directory by default
set -euo pipefail
if (($# > 1)) || [[ ${1-} == -* ]]; then
  echo "usage: scripts/build_deb.sh [DIRECTORY]" >&2
  exit 2
fi
mkdir -p -- "${1:-.}"
destination=$(realpath -- "${1:-.}")
# shellcheck source=scripts/workspace.sh
source "$(dirname "$0")/workspace.sh"
source scripts/version.sh
install_packages "${DEB_PACKAGES[@]}"

umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
stage=$work/debian/profrt
DESTDIR=$stage scripts/install.sh /usr >&2

cd "$work"
mkdir "$stage/DEBIAN"
cat >debian/control <<END
Source: profrt
Section: devel
Priority: optional
Maintainer: ${DEBFULLNAME:-profrt} <${DEBEMAIL:-root@localhost}>

Package: profrt
Architecture: any
Depends: \${shlibs:Depends}
Recommends: ca-certificates
Suggests: libunwind8
Description: sampling profiler for servers that fork
 Link with -lprofrt, or preload the library, and set PROFRT_OUT to get one
 pprof profile of every thread of every process in the tree. The profrt tool
 reports on profiles, draws flame graphs, and feeds Pyroscope and Parca.
END
cat >debian/changelog <<END
profrt ($VERSION) unstable; urgency=medium

  * Version $VERSION.

 -- $(sed -n 's/^Maintainer: //p' debian/control)  $(date -R)
END
gzip -9nc debian/changelog >"$stage/usr/share/doc/profrt/changelog.gz"
find "$stage" -path '*/share/man/*' -type f -exec gzip -9n {} +
echo "activate-noawait ldconfig" >"$stage/DEBIAN/triggers"
echo "libprofrt $MAJOR profrt (>= $VERSION)" >"$stage/DEBIAN/shlibs"
(cd "$stage" && find usr -type f -exec md5sum {} + >DEBIAN/md5sums)
dpkg-shlibdeps --warnings=0 "$stage/usr/bin/profrt" "$stage/usr/libexec/profrt/profrt-fleet" \
  "$stage/usr/lib/libprofrt.so.$VERSION"
dpkg-gencontrol -P"$stage"

package=$destination/profrt_${VERSION}_$(dpkg --print-architecture).deb
dpkg-deb --root-owner-group --build "$stage" "$package" >/dev/null
echo "$package"
