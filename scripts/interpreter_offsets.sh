#!/usr/bin/env bash
# Writes the row of runtime/interpreters/LANGUAGE/layouts.inc for the interpreter whose headers the
# compiler options lead to. With --check it changes nothing, and fails unless the row is there.
#
#   scripts/interpreter_offsets.sh [--check] LANGUAGE COMPILER_OPTION...
#   scripts/interpreter_offsets.sh python -I/usr/include/python3.11
set -euo pipefail
root=$(dirname "$0")/..

is_check=false
if [[ ${1-} == --check ]]; then
  is_check=true
  shift
fi
folder=$root/runtime/interpreters/${1-}
if (($# < 2)) || [[ ! -f $folder/offsets.c ]]; then
  echo "usage: $0 [--check] python|php|ruby COMPILER_OPTION..." >&2
  exit 2
fi
shift
table=$folder/layouts.inc

program=$(mktemp)
trap 'rm -f "$program"' EXIT
"${CC:-cc}" -w -I"$root" "$@" -o "$program" "$folder/offsets.c"
row=$("$program")
abi=${row%%,*},

if $is_check; then
  diff -u --label "$table" --label headers \
    <(grep -F -- "$abi" "$table" | tr , '\n') <(tr , '\n' <<<"$row")
else
  touch "$table"
  rows=$(grep '^{' "$table" | grep -vF -- "$abi" || true)
  {
    echo "// Written by scripts/interpreter_offsets.sh, from offsets.c."
    printf '%s\n' "$rows" "$row" | grep . | sort -t'"' -k2,2V
  } >"$table"
fi
