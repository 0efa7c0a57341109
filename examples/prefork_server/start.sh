# shellcheck shell=bash
# Starts and stops the server from a script. Sourced by its test and by scripts/demo.sh.

# start_server PROGRAM [OPTION...]: takes a free port, and sets SERVER_PID and SERVER_URL.
start_server() {
  local banner
  exec {banner}< <(exec "$@" --port 0)
  SERVER_PID=$!
  trap 'kill "$SERVER_PID"' EXIT
  # shellcheck disable=SC2034
  read -r -t 30 _ _ SERVER_URL <&"$banner"
}

# Returns the server's exit status.
stop_server() {
  trap - EXIT
  kill "$SERVER_PID"
  wait "$SERVER_PID"
}
