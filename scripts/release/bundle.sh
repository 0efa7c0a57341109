# shellcheck shell=bash
# Puts the tool under `target` with all that it needs, and the notices of it all. Sourced by
# scripts/release.sh. tools/bundle has the programs, and says why there are so many.
# shellcheck disable=SC2154

# glibc loads some of these by name. A module of the system's name service may need the others,
# and must not get its own glibc's.
LOADED_BY_NAME=(libdebuginfod.so.1 libgcc_s.so.1 libdl.so.2 libpthread.so.0 libresolv.so.2 librt.so.1)

# Whose code is compiled or linked into our own files, besides musl in the launchers. The notice of
# GCC's libraries comes with libstdc++.so.
STATIC_PACKAGES=(libabsl-dev libcli11-dev libdeflate-dev libncurses-dev libprotozero-dev libre2-dev
  libunwind-dev rapidjson-dev)

# put_shared_libraries FOLDER NAME...: bundles those of FOLDER that are named, and all that they need.
put_shared_libraries() {
  local folder=$1 name needed
  for name in "${@:2}"; do
    [[ -e $target/lib/profrt/$name || $name == ld-linux* ]] && continue
    put 644 "$folder/$name" "lib/profrt/$name"
    mapfile -t needed < <(patchelf --print-needed "$folder/$name")
    put_shared_libraries "$folder" "${needed[@]}"
  done
}

# put_tool PROCESSOR SYSROOT GNU_OUTPUTS MUSL_OUTPUTS
put_tool() {
  local folder=$2/root/usr/lib/$1-linux-gnu built=$3/tools/bundle launchers=$4/tools/bundle
  local program needed
  put 755 "$launchers/launch_profrt" bin/profrt
  put 755 "$launchers/launch_fleet" libexec/profrt/profrt-fleet
  put 755 "$folder"/ld-linux-*.so.? libexec/profrt-loader
  put 644 "$built/libiberty-demangle.so" lib/profrt/libiberty-demangle.so
  for program in profrt profrt-fleet; do
    put 644 "$built/$program" "lib/profrt/$program"
    # Unlike a RUNPATH, an RPATH also holds for what the libraries need.
    # shellcheck disable=SC2016
    patchelf --force-rpath --set-rpath '$ORIGIN' "$target/lib/profrt/$program"
    "$1-linux-gnu-strip" "$target/lib/profrt/$program"
    mapfile -t needed < <(patchelf --print-needed "$built/$program")
    put_shared_libraries "$folder" "${needed[@]}"
  done
  put_shared_libraries "$folder" "${LOADED_BY_NAME[@]}"
  put 644 "$2/root/usr/lib/locale/C.utf8/LC_CTYPE" lib/profrt/locale/C.utf8/LC_CTYPE
}

# put_notice ROOT PACKAGE HOW: copies the package's notice, and prints its row of the index.
put_notice() {
  local source notice=$1/usr/share/doc/$2/copyright
  read -r source <"$1/.packages/$2"
  put 644 "$notice" "share/doc/profrt/third-party/${source%%=*}.txt"
  printf '%-8s %s\n' "$3" "$source"
}

# put_notices SYSROOT MUSL_SYSROOT
put_notices() {
  local notices=$target/share/doc/profrt/third-party package library licence rows
  rows=$(
    for library in "$target"/lib/profrt/lib*; do
      [[ $library == */libiberty-demangle.so ]] && continue
      package=$(grep -lF "/${library##*/}" "$1"/root/.packages/*)
      put_notice "$1/root" "${package##*/}" shared
    done
    put_notice "$1/root" libiberty-dev shared
    put_notice "$2/debian" musl static
    for package in "${STATIC_PACKAGES[@]}"; do put_notice "$1/root" "$package" static; done
  )
  cat scripts/templates/third-party.txt <(sort -u <<<"$rows") >"$notices/README"
  # Debian's notices refer to these by their path.
  grep -rhoP '/usr/share/common-licenses/\K[\w.-]*\w' "$notices" | sort -u | while read -r licence; do
    [[ -f /usr/share/common-licenses/$licence ]] || continue
    put 644 "/usr/share/common-licenses/$licence" "share/doc/profrt/third-party/licences/$licence"
  done
}
