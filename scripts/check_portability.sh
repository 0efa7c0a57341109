#!/usr/bin/env bash
# Fails if code that runs in the host depends on the processor or on a C library's insides anywhere but in
# runtime/arch and runtime/libc. A port then has only those two folders to fill.
#
#   scripts/check_portability.sh FILE...     paths from the top of the checkout
set -euo pipefail

processor='__x86_64__|__aarch64__|X86_64|arch/(x86_64|arm64)/|\bREG_[RE][A-Z0-9]+\b|uc_mcontext'
processor+='|\basm +volatile|\basm\(R"|intrin\.h|__builtin_ia32'
processor+='|\bSYS_(open|stat|fstat|access|pipe|dup2|fork|vfork|pause|poll|select|epoll_wait)\b'
glibc='\b_dl_[a-z]|\b_r_debug\b|__nptl_|__libc_(stack_end|single_threaded|early_init)|"GLIBC_'
glibc+='|<gnu/|libc/(glibc|musl)/|__GLIBC__|__libc_dlopen|\b__val\b|\b_sigev_un\b'

status=0
# Comments may name anything.
forbid() {
  local pattern=$1 home=$2 file=$3
  [[ $file == "$home"/* ]] && return
  if sed 's|//.*||' "$file" | grep -HnE --label="$file" -e "$pattern" >&2; then
    echo "$file: that belongs in $home" >&2
    status=1
  fi
}

for file; do
  [[ $file == runtime/* || $file == hooks/* ]] || continue
  [[ $file == *_test.cc ]] && continue
  forbid "$processor" runtime/arch "$file"
  forbid "$glibc" runtime/libc "$file"
done
exit "$status"
