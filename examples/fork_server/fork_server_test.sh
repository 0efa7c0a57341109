#!/usr/bin/env bash
# Every job is answered, and children far shorter than a period are sampled under their job's label.
set -euo pipefail
cd "$TEST_TMPDIR"
trap 'echo "failed: $BASH_COMMAND"' ERR
server=$OLDPWD/examples/fork_server/fork_server

for _ in {1..500}; do printf 'primes 10000\ncollatz 3000\n'; done | PROFRT_OUT=profile "$server" >out
[[ $(sort out | uniq -c | xargs) == "500 collatz 3000: 216 500 primes 10000: 1229" ]]
[[ $(echo "primes many" | "$server" 2>&1) == *"line 1: use"* ]]

stacks() { "$OLDPWD/tools/cli/profrt" export profile --format folded -o stacks "$@" && cat stacks; }
primes=$(stacks --label job=primes)
collatz=$(stacks --label job=collatz)
[[ $primes == *CountPrimes* && $primes != *LongestCollatz* ]]
[[ $collatz == *LongestCollatz* && $collatz != *CountPrimes* ]]
