#!/usr/bin/env bash
# Installs what is missing, builds, and measures profrt's costs beside its peers. See --help.
set -euo pipefail
root=$(dirname "$(dirname "$(readlink -f "$0")")")
# shellcheck source=scripts/packages.sh
source "$root/scripts/packages.sh"
install_packages "${BUILD_PACKAGES[@]}" "${BENCHMARK_PACKAGES[@]}"
(cd "$root" && bazel build //benchmarks)
exec "$root/bazel-bin/benchmarks/benchmarks" "$@"
