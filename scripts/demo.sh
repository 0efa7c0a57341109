#!/usr/bin/env bash
# Installs what is missing, builds, and profiles examples/prefork_server under load.
set -euo pipefail
# shellcheck source=scripts/workspace.sh
source "$(dirname "$0")/workspace.sh"
source examples/prefork_server/start.sh
install_packages "${BUILD_PACKAGES[@]}" "${DEMO_PACKAGES[@]}"
bazel build //examples/prefork_server //tools/cli:profrt
profrt=bazel-bin/tools/cli/profrt

out=$(mktemp -d --tmpdir profrt-demo.XXXXXX)
echo
echo "\$ PROFRT_OUT=$out/profile prefork_server"
PROFRT_OUT=$out/profile start_server bazel-bin/examples/prefork_server/prefork_server --requests 500
echo "Loading $SERVER_URL with wrk for 4 s"
for page in primes fractal; do
  wrk --threads 1 --connections 8 --duration 2 "$SERVER_URL/$page" | grep 'requests in'
done
stop_server

echo
echo "\$ profrt report $out/profile"
"$profrt" report "$out/profile"
"$profrt" flamegraph "$out/profile" -o "$out/flamegraph.html"
echo
echo "Open the flame graph in a browser: $out/flamegraph.html"
