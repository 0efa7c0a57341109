#!/usr/bin/env bash
# Runs libFuzzer on the profile reader, under the address and undefined-behaviour sanitizers.
#
#   tools/tests/fuzz.sh [SECONDS [DIR]]     DIR keeps the build, the corpus and any failing input
set -euo pipefail
seconds=${1-300}
work=$(realpath -m "${2-$(mktemp -d)}")
cd "$(dirname "$(readlink -f "$0")")/../.."
source scripts/packages.sh
install_packages "${BUILD_PACKAGES[@]}" clang libclang-rt-dev python3

# RapidJSON adds to a null pointer when it first grows a buffer.
CC=clang bazel --output_base="$work/bazel" --batch build --config=asan \
  --experimental_convenience_symlinks=ignore --copt=-O1 --copt=-fsanitize=fuzzer-no-link \
  --copt=-fno-sanitize=vptr,function --per_file_copt='tools/render/@-fno-sanitize=pointer-overflow' \
  --linkopt=-fsanitize=fuzzer //tools/tests:read_fuzzer

mkdir -p "$work/corpus"
printf '!' >"$work/corpus/scribbles"
PYTHONPATH=tools/tests python3 -B -c '
import sys, support
support.server_profile().save(sys.argv[1] + "/server")
support.hostile_profile().save(sys.argv[1] + "/hostile")' "$work/corpus"
gzip -kf "$work/corpus/server"
fuzzer=("$work"/bazel/execroot/profrt/bazel-out/*asan*/bin/tools/tests/read_fuzzer)
"${fuzzer[0]}" \
  -max_total_time="$seconds" -timeout=10 -max_len=2048 -artifact_prefix="$work/" "$work/corpus"
