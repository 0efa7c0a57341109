#!/usr/bin/env bash
# Holds the exports to their viewers: speedscope's schema, and the Firefox Profiler's own reader.
# It installs both from npm, and the reader needs Node.js 24, so scripts/test.sh does not run it.
#
#   testing/tool/viewers.sh PROFRT PROFILE...
set -euo pipefail
if (($# < 2)); then
  echo "usage: $0 PROFRT PROFILE..." >&2
  exit 2
fi
profrt=$1
shift
work=$(mktemp -d)
export PROFILER_CLI_SESSION_DIR=$work/sessions NODE_PATH=$work/node_modules
reader=$work/node_modules/.bin/profiler-cli
trap '"$reader" stop --all >/dev/null 2>&1 || true; rm -rf "$work"' EXIT
npm install --silent --prefix "$work" @firefox-devtools/profiler-cli speedscope ajv@6

for profile in "$@"; do
  "$profrt" export "$profile" -o "$work/speedscope.json"
  node -e '
    const schema = require("speedscope/dist/release/file-format-schema.json");
    const check = new (require("ajv"))().compile(schema);
    if (!check(require(process.argv[1]))) throw Error(JSON.stringify(check.errors));
  ' "$work/speedscope.json"

  "$profrt" export "$profile" -o "$work/firefox.json"
  # It waits only half a second for its daemon, which on a busy machine starts all the same.
  "$reader" load "$work/firefox.json" >/dev/null || sleep 10
  samples=$("$reader" thread samples)
  grep -q ' - self: ' <<<"$samples"
  "$reader" stop >/dev/null
  echo "$profile: both viewers accept it"
done
