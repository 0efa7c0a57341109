#!/usr/bin/env bash
# Builds a libFuzzer target under the address and undefined-behaviour sanitizers, and runs it.
#
#   testing/fuzz/fuzz.sh TARGET [SECONDS [DIR]]
#
# TARGET is eh_frame, store or a Bazel label. DIR keeps the build, any failing input, and a corpus
# named after the target's program.
set -euo pipefail
target=${1?usage: fuzz.sh eh_frame|store|LABEL [SECONDS [DIR]]}
seconds=${2-300}
work=$(realpath -m "${3-$(mktemp -d)}")
# shellcheck source=scripts/workspace.sh
source "$(dirname "$(readlink -f "$0")")/../../scripts/workspace.sh"
install_packages "${BUILD_PACKAGES[@]}" clang libclang-rt-dev
[[ $target == //* ]] || target=//testing/fuzz:${target}_fuzzer

# RapidJSON adds to a null pointer when it first grows a buffer.
CC=clang bazel --output_base="$work/bazel" --batch build --config=asan \
  --experimental_convenience_symlinks=ignore --copt=-O1 --copt=-fsanitize=fuzzer-no-link \
  --copt=-fno-sanitize=vptr,function --per_file_copt='tools/render/@-fno-sanitize=pointer-overflow' \
  --linkopt=-fsanitize=fuzzer "$target"

corpus=$work/${target##*:}
mkdir -p "$corpus"
fuzzer=("$work"/bazel/execroot/profrt/bazel-out/*asan*/bin/"${target/:/\/}")
"${fuzzer[0]}" \
  -max_total_time="$seconds" -timeout=10 -max_len=2048 -len_control=0 -artifact_prefix="$work/" "$corpus"
