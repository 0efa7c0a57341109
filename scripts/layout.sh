# shellcheck shell=bash
# The files of an installed prefix, other than the tool. Sourced by install.sh and release.sh, which
# set `target` to the folder to fill, and may set `sudo`.
# shellcheck disable=SC2154

# put MODE SOURCE NAME. The rename leaves a running server with its old library, and never lets a
# starting one load half of the new.
put() {
  "${sudo[@]}" install -D -m "$1" "$2" "$target/$3.new"
  "${sudo[@]}" mv -fT "$target/$3.new" "$target/$3"
}

# put_template NAME DIRECTORY [PREFIX]. With no prefix the file works wherever it is moved.
put_template() {
  local text filled prefix=${3-"\${pcfiledir}/../.."} rpath=" -Wl,-rpath,\${libdir}"
  if [[ $prefix == /usr ]]; then rpath=; fi
  text=$(<"scripts/templates/$1.in")
  text=${text//@PREFIX@/"${prefix// /\\ }"}
  text=${text//@RPATH@/"$rpath"}
  text=${text//@VERSION@/$VERSION}
  filled=$(mktemp)
  printf '%s\n' "${text//@MAJOR@/$MAJOR}" >"$filled"
  put 644 "$filled" "$2/$1"
  rm "$filled"
}

# put_library_and_manuals LIBRARY [PREFIX]
put_library_and_manuals() {
  local header
  put 644 "$1" "lib/libprofrt.so.$VERSION"
  "${sudo[@]}" ln -sfT "libprofrt.so.$VERSION" "$target/lib/libprofrt.so.$MAJOR"
  "${sudo[@]}" ln -sfT "libprofrt.so.$MAJOR" "$target/lib/libprofrt.so"
  for header in runtime/api/include/profrt/*; do
    put 644 "$header" "include/profrt/${header##*/}"
  done
  put_template profrt.pc lib/pkgconfig "${@:2}"
  put_template profrt-config.cmake lib/cmake/profrt
  put_template profrt-config-version.cmake lib/cmake/profrt
  put 644 tools/cli/profrt.1 share/man/man1/profrt.1
  put 644 tools/cli/completion.bash share/bash-completion/completions/profrt
  put 644 LICENSE share/doc/profrt/copyright
}
