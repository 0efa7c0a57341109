#!/usr/bin/env bash
# Builds and runs strict C99 and C++17 programs with GCC and Clang, against the prefix given or else
# a copy of the headers and the library laid out like one.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
prefix=${1:-$work}
if [[ $# == 0 ]]; then
  mkdir "$prefix/lib"
  cp -rL runtime/api/include "$prefix"
  cp -L libprofrt.so.0 "$prefix/lib"
  ln -s libprofrt.so.0 "$prefix/lib/libprofrt.so"
fi
cd "$work"

cat >control.c <<'END'
#include <profrt/profrt.h>
int main(void) { return profrt_set_label("key", "value"); }
END
cat >zygote.c <<'END'
#include <profrt/zygote.h>
int main(void) { return profrt_zygote_freeze(0) + profrt_zygote_thaw(); }
END
cat >scoped.cc <<'END'
#include <profrt/profrt.hpp>
static void Plain() {}
int main(int argc, char**) {
  const profrt::ScopedLabel label("key", std::string("value"));
  return label.error() + profrt::AddProcessConstructor(Plain) +
         profrt::AddThreadConstructor([argc] { return argc; }) +
         profrt::AddFinalConstructor([owned = std::make_unique<int>()] { ++*owned; }) +
         profrt::StartZygoteThread([] {});
}
END

for build in {gcc,clang}" -std=c99 "{control,zygote}.c {g++,clang++}" -std=c++17 scoped.cc"; do
  echo "$build"
  # shellcheck disable=SC2086
  $build -pedantic-errors -Wall -Wextra -Wshadow -Werror -I"$prefix/include" -o program \
    -L"$prefix/lib" -Wl,-rpath,"$prefix/lib" -lprofrt
  ./program
done
