# shellcheck shell=bash
# Makes what beds consist of: roots, kernels and gVisor. Sourced by bed.sh. Each make_KIND fills the
# current folder, and runs no script of any package.

# part KIND ARGUMENT...: prints the part's folder, once it is made.
part() (
  IFS=-
  folder=$PROFRT_CACHE/beds/$*
  unset IFS
  mkdir -p "${folder%/*}"
  exec {lock}>"$folder.lock"
  flock "$lock"
  if [[ ! -d $folder ]]; then
    rm -rf "$folder.new"
    mkdir "$folder.new"
    (cd "$folder.new" && "make_$1" "${@:2}") >&2 </dev/null
    mv "$folder.new" "$folder"
  fi
  echo "$folder"
)

# add_busybox ARCHITECTURE: a static program, for whichever of these commands the root lacks.
add_busybox() (
  private_apt "$(own_suite)" "$1"
  unpack_packages . busybox-static
  for command in awk cat chmod cp cut env false grep head id ln ls mkdir mktemp mv rm sed sh sleep \
    timeout tr true umount uname wget; do
    [[ -e bin/$command ]] || ln -s busybox "bin/$command"
  done
)

# unpack_with_dependencies SUITE ARCHITECTURE PACKAGE...
unpack_with_dependencies() (
  private_apt "$1" "$2"
  list=$(with_dependencies "${@:3}")
  mapfile -t packages <<<"$list"
  unpack_packages . "${packages[@]}"
)

# make_root NAME ARCHITECTURE: a C library, a shell and what the test programs need. It has none of
# the libraries that the tool uses, but for the few that coreutils brings.
make_root() {
  merge_usr .
  case $1 in
    musl) unpack_with_dependencies trixie "$2" musl ;;
    glibc-*)
      mkdir sysroot
      (cd sysroot && "$HERE/../../third_party/toolchains/make_sysroot.sh" x86_64 "gnu-${1#glibc-}")
      cp -a sysroot/root/{usr/,}lib64/. usr/lib64/
      rm -r sysroot
      ;;
    *) unpack_with_dependencies "$1" "$2" coreutils dash libstdc++6 ;;
  esac
  # Its own C++ library is older than the one that the test programs are built with.
  if [[ $1 == bullseye ]]; then
    cp --remove-destination "$(part root glibc-2.28 "$2")"/usr/lib64/{libstdc++.so.6,libgcc_s.so.1} \
      usr/lib/x86_64-linux-gnu/
  fi
  add_busybox "$2"
  mkdir -p dev etc proc root sys
  mkdir -m 1777 tmp
  printf '%s\n' root:x:0:0::/root:/bin/sh nobody:x:65534:65534::/:/bin/false >etc/passwd
  printf '%s\n' root:x:0: nogroup:x:65534: >etc/group
  echo "127.0.0.1 localhost" >etc/hosts
}

# Prints a module's file, after those that it depends on; nothing if it is built in.
module_files() {
  local file dependency
  file=$(find unpacked -name "${1//[-_]/[-_]}.ko*" -print -quit)
  [[ $file ]] || return 0
  for dependency in $(modinfo -F depends "$file" | tr , ' '); do module_files "$dependency"; done
  echo "$file"
}

# make_kernel SUITE ARCHITECTURE FLAVOUR: vmlinuz, and an initrd that lacks only vm_init.sh.
make_kernel() {
  local module file
  install_packages cpio kmod xz-utils
  (
    private_apt "$1" "$2"
    mapfile -t packages < <(apt-cache depends --recurse --important "linux-image-$3" |
      grep -E '^linux-(image|binary|modules|base)-[0-9]' | grep -v unsigned | sort -u)
    unpack_packages unpacked "${packages[@]}"
  )
  cp "$(find unpacked -type f -name 'vmlinuz*' -print -quit)" vmlinuz
  merge_usr files
  (cd files && add_busybox "$2")
  for module in virtio_pci 9pnet_virtio 9p overlay; do module_files "$module"; done |
    awk '!seen[$0]++' | while read -r file; do
    module=$(basename "${file%.xz}")
    xz -dcf "$file" >"files/$module"
    echo "$module" >>files/modules
  done
  (cd files && find . | cpio --quiet -o -H newc) >initrd
  rm -r unpacked files
}

make_gvisor() {
  private_apt trixie amd64
  unpack_packages . runsc
}
