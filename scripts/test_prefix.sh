#!/usr/bin/env bash
# Links a program against the copy of profrt under PREFIX, with pkg-config and with CMake, and
# profiles each.
#
#   scripts/test_prefix.sh PREFIX
set -euo pipefail
prefix=$(realpath -e -- "${1:?usage: scripts/test_prefix.sh PREFIX}")
# shellcheck source=scripts/workspace.sh
source "$(dirname "$0")/workspace.sh"
source scripts/version.sh
install_packages "${INSTALL_TEST_PACKAGES[@]}"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'echo "installed copy: failed at line $LINENO: $BASH_COMMAND" >&2' ERR
testing/api/headers_test.sh "$prefix"
cd "$work"

# The program calls nothing in the library, which the linker must keep all the same.
cat >host.c <<'END'
#include <profrt/profrt.h>
#include <profrt/zygote.h>
#include <time.h>
__attribute__((noinline)) static void spin_in_host(void) {
  while (clock() < CLOCKS_PER_SEC / 5) {
    for (volatile int i = 0; i < 100000; ++i) {
    }
  }
}
int main(void) { spin_in_host(); }
END
cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.10)
project(host C)
find_package(profrt $VERSION REQUIRED)
add_executable(with_cmake host.c)
target_link_libraries(with_cmake profrt::profrt)
END
PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs "profrt = $VERSION" |
  xargs cc -std=c99 -pedantic -Wall -Werror -o with_pkg_config host.c
cmake -S . -B . -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
cmake --build . >/dev/null

for host in with_pkg_config with_cmake; do
  [[ $(readelf --dynamic "$host") == *"[libprofrt.so.$MAJOR]"* ]]
  PROFRT_OUT=$host.profile "./$host"
  [[ $("$prefix/bin/profrt" report "$host.profile") == *spin_in_host* ]]
done
"$prefix/bin/profrt" record -o recorded -- true 2>/dev/null
[[ -s recorded ]]
"$prefix/bin/profrt" serve with_cmake.profile --listen none 2>serve.log || true
grep -q 'is not HOST:PORT' serve.log
[[ -s $prefix/share/man/man1/profrt.1 && -s $prefix/share/bash-completion/completions/profrt ]]
echo "The copy in $prefix links, records and reports"
