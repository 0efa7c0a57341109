#!/usr/bin/env bash
# Tests the versions of Python, PHP and Ruby that Debian 12 lacks. micromamba installs each from
# conda-forge into ~/.cache/profrt/interpreters, or $INTERPRETERS.
#
#   scripts/test_interpreters.sh [--torture] [--cpython-tests] [NAME...] [-- BAZEL_OPTION...]
#
# A NAME is a language, such as python, or a row below, such as python-3.14t. --torture takes a
# million samples of each at 10 kHz, which needs about two minutes of CPU time a row.
# --cpython-tests also runs CPython's own tests with profrt preloaded, where a Python has them:
# those of signals, threads, faulthandler and multiprocessing, or those in $CPYTHON_TESTS.
set -euo pipefail

# Name; the test, in testing/interpreters; the program, in the prefix; packages. A row with no
# packages is Debian's, which scripts/test.sh covers but for the long torture.
ROWS=(
  "python-debian  python_test          /usr/bin/python3"
  "python-3.9     python_refusal_test  bin/python  python=3.9"
  "python-3.10    python_refusal_test  bin/python  python=3.10"
  "python-3.11    python_test          bin/python  python=3.11 gevent"
  "python-3.12    python_test          bin/python  python=3.12 gevent"
  "python-3.13    python_test          bin/python  python=3.13.*=*_cp313 gevent"
  "python-3.13t   python_test          bin/python  python=3.13.*=*_cp313t"
  "python-3.14    python_test          bin/python  python=3.14.*=*_cp314 gevent"
  "python-3.14t   python_test          bin/python  python=3.14.*=*_cp314t"
  "python-3.15    python_test          bin/python  python=3.15.*=*_cp315"
  "php-debian     php_test             /usr/bin/php"
  "php-8.5        php_test             bin/php     php=8.5"
  "ruby-debian    ruby_test            /usr/bin/ruby"
  "ruby-3.2       ruby_test            bin/ruby    ruby=3.2"
  "ruby-3.3       ruby_test            bin/ruby    ruby=3.3"
  "ruby-3.4       ruby_test            bin/ruby    ruby=3.4"
  "ruby-4.0       ruby_test            bin/ruby    ruby=4.0"
)

prefixes=$(realpath -m "${INTERPRETERS:-${XDG_CACHE_HOME:-$HOME/.cache}/profrt/interpreters}")
# shellcheck source=scripts/workspace.sh
source "$(dirname "$0")/workspace.sh"

# Enough samples to hold each share within 2 points.
names=() cpython_tests=() options=(--test_env=SHARES_SECONDS=3.5)
while (($#)) && [[ $1 != -- ]]; do
  if [[ $1 == --torture ]]; then
    options+=(--test_env=TORTURE_SECONDS=60 --test_timeout=3600)
  elif [[ $1 == --cpython-tests ]]; then
    read -ra cpython_tests <<<"${CPYTHON_TESTS:-test_signal test_threadsignals test_threading \
      test_faulthandler test_multiprocessing_fork}"
  elif printf '%s\n' "${ROWS[@]}" | grep -qE -- "^${1,,}[- ]"; then
    names+=("${1,,}")
  else
    echo "$0: '$1' is not --torture, --cpython-tests, a language or one of: ${ROWS[*]%% *}" >&2
    exit 2
  fi
  shift
done
options+=("${@:2}")

is_chosen() {
  local wanted
  for wanted in "${names[@]}"; do
    if [[ $1 == "$wanted" || $1 == "$wanted"-* ]]; then return 0; fi
  done
  ((${#names[@]} == 0))
}

run_cpython_tests() {
  local python=$1 folder status=0
  if ! "$python" -c "import test.${cpython_tests[0]}" 2>/dev/null; then
    echo "skipped: $python has no test.${cpython_tests[0]}"
    return
  fi
  bazel build "${options[@]}" //:libprofrt.so || return
  folder=$(mktemp -d)
  LD_PRELOAD=$(realpath bazel-bin/libprofrt.so) PROFRT_OUT=$folder/cpu.prof \
    "$python" -m test "${cpython_tests[@]}" || status=$?
  rm -rf "$folder"
  return "$status"
}

run_row() {
  local name=$1 test=$2 program=$3 packages=("${@:4}")
  if ((${#packages[@]})); then
    program=$prefixes/$name/$program
    [[ -x $program ]] ||
      micromamba create -q -y -p "$prefixes/$name" -c conda-forge "${packages[@]}" || return
  fi
  bazel test --nocache_test_results --test_env=INTERPRETER="$program" "${options[@]}" \
    "//testing/interpreters:$test" || return
  if [[ $test == python_test ]] && ((${#cpython_tests[@]})); then run_cpython_tests "$program"; fi
}

if ! command -v micromamba >/dev/null; then
  echo "$0: micromamba is needed, and is not on PATH" >&2
  exit 2
fi
install_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}"

passed=() failed=()
for row in "${ROWS[@]}"; do
  read -ra columns <<<"$row"
  is_chosen "${columns[0]}" || continue
  if run_row "${columns[@]}"; then passed+=("${columns[0]}"); else failed+=("${columns[0]}"); fi
done
echo "passed: ${passed[*]:-none}"
echo "failed: ${failed[*]:-none}"
((${#failed[@]} == 0))
