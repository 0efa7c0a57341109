# shellcheck shell=bash
# Packs a filled prefix in each form. Sourced by scripts/release.sh, which sets `destination` and
# `work`. Each function takes PREFIX PROCESSOR LIBC, and prints the path of what it made.
# shellcheck disable=SC2154

SUMMARY="sampling profiler for servers that fork"
DESCRIPTION="Link with -lprofrt, or preload the library, and set PROFRT_OUT to get one
pprof profile of every thread of every process in the tree. The profrt tool
reports on profiles, draws flame graphs, and feeds Pyroscope and Parca."

make_archive() {
  local archive=$destination/${1##*/}.tar.gz
  tar --sort=name --owner=0 --group=0 --numeric-owner -czf "$archive" -C "${1%/*}" "${1##*/}"
  echo "$archive"
}

make_deb() {
  local root=$work/deb-$2 target=$work/deb-$2/usr architecture maintainer package
  architecture=$(debian_architecture "$2")
  maintainer="${DEBFULLNAME:-profrt} <${DEBEMAIL:-root@localhost}>"
  mkdir -p "$root/DEBIAN"
  cp -a "$1" "$target"
  put_template profrt.pc lib/pkgconfig /usr
  gzip -9n "$target"/share/man/man1/*
  printf 'profrt (%s) unstable; urgency=medium\n\n  * Version %s.\n\n -- %s  %s\n' \
    "$VERSION" "$VERSION" "$maintainer" "$(date -R)" | gzip -9n >"$target/share/doc/profrt/changelog.gz"
  cat >"$root/DEBIAN/control" <<END
Package: profrt
Version: $VERSION
Architecture: $architecture
Maintainer: $maintainer
Installed-Size: $(du -sk "$target" | cut -f1)
Depends: libc6 (>= 2.28)
Recommends: ca-certificates
Suggests: libunwind8
Section: devel
Priority: optional
Description: $SUMMARY
 ${DESCRIPTION//$'\n'/$'\n' }
END
  echo "activate-noawait ldconfig" >"$root/DEBIAN/triggers"
  echo "libprofrt $MAJOR profrt (>= $VERSION)" >"$root/DEBIAN/shlibs"
  (cd "$root" && find usr -type f -exec md5sum {} + >DEBIAN/md5sums)
  package=$destination/profrt_${VERSION}_$architecture.deb
  # Every dpkg can unpack gzip, and it takes a tenth of the time of xz.
  dpkg-deb --root-owner-group -Zgzip -z6 --build "$root" "$package" >/dev/null
  echo "$package"
}

# pip puts "scripts" in the environment's bin and "data" at its top, which makes a prefix of it.
make_wheel() {
  local root=$work/wheel-$2-$3 platform=manylinux_2_28_$2
  local data=$root/profrt-$VERSION.data info=$root/profrt-$VERSION.dist-info
  if [[ $3 == musl ]]; then platform=musllinux_1_2_$2; fi
  mkdir -p "$data" "$info"
  cp -rL "$1" "$data/data" # A wheel has no links.
  mv "$data/data/bin" "$data/scripts"
  cp LICENSE "$info/"
  printf '%s\n' "Metadata-Version: 2.1" "Name: profrt" "Version: $VERSION" "Summary: A $SUMMARY" \
    "License: MIT; bundles other software, listed in share/doc/profrt/third-party" \
    "" "$DESCRIPTION" >"$info/METADATA"
  printf '%s\n' "Wheel-Version: 1.0" "Generator: profrt" "Root-Is-Purelib: false" \
    "Tag: py3-none-$platform" >"$info/WHEEL"
  /usr/bin/python3 -m wheel pack --dest-dir "$destination" "$root" >/dev/null
  echo "$destination/profrt-$VERSION-py3-none-$platform.whl"
}
