#!/usr/bin/env bash
# Runs libFuzzer on the profile reader, under the address and undefined-behaviour sanitizers.
#
#   testing/tool/fuzz.sh [SECONDS [DIR]]     DIR keeps the build, the corpus and any failing input
set -euo pipefail
seconds=${1-300}
work=$(realpath -m "${2-$(mktemp -d)}")
cd "$(dirname "$(readlink -f "$0")")/../.."
source scripts/packages.sh
install_packages python3

mkdir -p "$work/read_fuzzer"
printf '!' >"$work/read_fuzzer/scribbles"
PYTHONPATH=testing/tool python3 -B -c '
import sys, support
support.server_profile().save(sys.argv[1] + "/server")
support.hostile_profile().save(sys.argv[1] + "/hostile")' "$work/read_fuzzer"
gzip -kf "$work/read_fuzzer/server"
exec testing/fuzz/fuzz.sh //testing/tool:read_fuzzer "$seconds" "$work"
