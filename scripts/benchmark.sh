#!/usr/bin/env bash
# Installs what is missing, builds, and measures profrt's costs beside its peers. See --help.
set -euo pipefail
caller=$PWD
# shellcheck source=scripts/workspace.sh
source "$(dirname "$0")/workspace.sh"
install_packages "${BUILD_PACKAGES[@]}" "${BENCHMARK_PACKAGES[@]}"
bazel build //benchmarks
exec env --chdir="$caller" "$PWD/bazel-bin/benchmarks/benchmarks" "$@"
