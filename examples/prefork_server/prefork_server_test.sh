#!/usr/bin/env bash
# The server answers, recycles its workers and stops cleanly, and its profile holds the workers.
set -euo pipefail
source examples/prefork_server/start.sh
server=examples/prefork_server/prefork_server

# expect WHAT ACTUAL PATTERN
expect() {
  [[ $2 =~ $3 ]] && return
  printf '%s: expected /%s/, got:\n%s\n' "$1" "$3" "$2" >&2
  exit 1
}
get() { curl --silent --show-error --noproxy '*' --compressed --max-time 60 "$@"; }
status() { get --output /dev/null --write-out '%{http_code}' "$@"; }

expect "a bad option" "$("$server" --workers none 2>&1)" "--workers takes a number"

PROFRT_OUT=$TEST_TMPDIR/profile start_server "$server" --workers 2 --requests 50
expect "a port in use" "$("$server" --port "${SERVER_URL##*:}" 2>&1)" "cannot listen on port"
expect "primes below 200,000" "$(get "$SERVER_URL/primes" | wc -l)" '^17984$'
expect "rows of the fractal" "$(get "$SERVER_URL/fractal" | wc -l)" '^80$'
expect "an unknown page" "$(status "$SERVER_URL/none")" 404
expect "another method" "$(status --request DELETE "$SERVER_URL/pid")" 405
expect "a bad request" "$(status --request 'G E T' "$SERVER_URL/pid")" 400
expect "the master's title" "$(tr -d '\0' <"/proc/$SERVER_PID/cmdline")" '^prefork_server: master$'

requests=()
for _ in {1..300}; do
  requests+=(--output /dev/null "$SERVER_URL/fractal" --output /dev/null "$SERVER_URL/primes")
  requests+=(--output - "$SERVER_URL/pid")
done
pids=$(get "${requests[@]}" | sort -u | wc -l)
expect "workers that served 900 requests, 50 each" "$pids" '^(18|19|20)$'
stop_server

report=$(tools/cli/profrt report "$TEST_TMPDIR/profile")
for name in "prefork_server: worker" http-0 http-1 DrawMandelbrot SievePrimes; do
  expect "the report" "$report" "$name"
done
