#!/usr/bin/env bash
# The benchmark still measures profrt. What it measures is not judged here.
set -euo pipefail
run() { benchmarks/benchmarks --quick --rounds 1 --directory "$TEST_TMPDIR" "$@"; }

output=$(run pause handler fork label spawn python timing paused) || { echo "$output" && exit 1; }
echo "$output"
for line in 'pause, us | profrt' 'handler median, us | profrt' 'fork: added, us' 'label: over one clock_gettime' \
  'spawn: profiling on, over bare' 'python: added, us a sample' \
  'timing: added on 40 frames, %' 'paused: signals over the usual'; do
  grep -q "^| $line | -\?[0-9]" <<<"$output"
done

# A library that profiles nothing fails, where it might have met every target.
if output=$(run --profrt "$(ldd benchmarks/benchmarks | grep -o "/.*/libm\.so\.6")" fork); then exit 1; fi
grep -q 'no profile was written' <<<"$output"
