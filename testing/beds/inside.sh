#!/bin/sh
# inside.sh PREFIX CASE...: check.sh runs this in a bed, in the folder that has the test programs.
# It leaves NAME.status, NAME.log and NAME.prof in `results`, for each case and for "prefork".
prefix=$1
shift
work=$PWD

# run NAME COMMAND...
run() {
  name=$1
  shift
  timeout -s KILL 600 env PROFRT_SIZE=4M PROFRT_OUT="/tmp/$name.prof" "$@" \
    >"/tmp/$name.log" 2>&1 </dev/null
  status=$?
  echo $status >"results/$name.status"
  # A shared folder is too unlike a disk to profile into.
  cp "/tmp/$name".* results/
  return $status
}

run_case() {
  # Some cases need what this system lacks. Without the profiler they fail or skip too.
  run "$1" LD_PRELOAD="$prefix/lib/libprofrt.so" "$work/hosts" "$1" ||
    run "$1-unprofiled" "$work/hosts" "$1"
  rm "/tmp/$1".*
}

# Two at a time, each case by whoever claims it first.
run_cases() {
  for case; do
    if mkdir "/tmp/$case-claimed" 2>/dev/null; then run_case "$case"; fi
  done
}

mkdir results
uname -r >results/kernel
run_cases "$@" &
run_cases "$@"
wait

if [ -e "$prefix/bin/profrt" ]; then
  run prefork "$prefix/bin/profrt" record -- "$work/skew_host" long_prefork
  "$prefix/bin/profrt" report /tmp/prefork.prof >results/report 2>&1
else
  run prefork LD_PRELOAD="$prefix/lib/libprofrt.so" "$work/skew_host" long_prefork
fi
exit 0
