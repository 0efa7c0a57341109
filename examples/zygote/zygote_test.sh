#!/usr/bin/env bash
# Each child's pool does its job, and the tracer's table and the profile hold the real ids.
set -euo pipefail
cd "$TEST_TMPDIR"
trap 'echo "failed: $BASH_COMMAND"; cat out' ERR
PROFRT_OUT=profile "$OLDPWD/examples/zygote/zygote" >out

[[ $(awk '/primes below/ { print $1 }' out | xargs) == "78498 148933 283146" ]]
# Three threads in each of four processes.
[[ $(awk '/answers as/ && $7 == $11 { print $7 }' out | sort -u | wc -l) == 12 ]]

# All of the last job's time is under the ids that the tracer listed in the last child.
stacks() { "$OLDPWD/tools/cli/profrt" export profile --format folded -o stacks "$@" && cat stacks; }
mapfile -t threads < <(awk '/answers as/ && ++seen > 6 && seen <= 9 { print "--thread=" $7 }' out)
job=$(stacks --label limit=4000000)
[[ $job == *CountPrimes* && $job == "$(stacks --label limit=4000000 "${threads[@]}")" ]]
