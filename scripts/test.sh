#!/usr/bin/env bash
# Installs what is missing, builds everything and runs all tests, then those tagged "sanitize" again
# under the sanitizers. Arguments go to `bazel test`. The last line is "N passed, N failed".
set -euo pipefail
# shellcheck source=scripts/workspace.sh
source "$(dirname "$0")/workspace.sh"
install_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}"

events=$(mktemp)
trap 'rm -f "$events"' EXIT
passed=0 failed=0 skipped=0

# Adds one test program's cases to the totals, given Bazel's verdict on it and its XML report.
count_cases() {
  local verdict=$1 report=$2 all bad skips
  read -r all bad skips < <(xmllint --huge --xpath "concat(
      count(//testcase), ' ',
      count(//testcase[failure or error]), ' ',
      count(//testcase[not(failure or error) and (skipped or @status='notrun')]))" "$report") || true
  passed=$((passed + all - bad - skips))
  skipped=$((skipped + skips))
  # A program can pass each case and fail afterwards, as when it leaks.
  if [[ $verdict != PASSED ]] && ((bad == 0)); then bad=1; fi
  failed=$((failed + bad))
}

run_tests() {
  local status=0 failed_before=$failed verdict report unbuilt
  : >"$events"
  bazel test --keep_going --build_event_json_file="$events" "$@" -- //... || status=$?
  while read -r verdict report; do
    report=${report#file://}
    count_cases "$verdict" "$(printf %b "${report//%/\\x}")"
  done < <(jq -r '.testResult // empty |
      "\(.status) \(.testActionOutput[]? | select(.name == "test.xml").uri)"' "$events")
  # Bazel skips those that are only for another processor.
  unbuilt=$(jq -s 'map(select(.id.targetCompleted and (.completed.success | not) and
      .aborted.reason != "SKIPPED")) | length' "$events")
  failed=$((failed + unbuilt))
  # Whatever else stopped Bazel, such as an error in a BUILD file.
  if ((status != 0 && failed == failed_before)); then failed=$((failed + 1)); fi
}

run_tests "$@"
# bazel-bin goes on pointing at the ordinary build.
run_tests --config=asan --build_tests_only --test_tag_filters=sanitize \
  --experimental_convenience_symlinks=ignore "$@"

if ((skipped)); then echo "$skipped skipped"; fi
echo "$passed passed, $failed failed"
((failed == 0))
