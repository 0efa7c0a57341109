#!/bin/sh
# use_archive.sh PORT: uses an unpacked archive as a user would, in a bed that has none of the tool's
# libraries. scripts/test_release.sh fills the current folder, and has a store listen on PORT.
set -eu
port=$1 work=$PWD
fail() { echo "use_archive.sh: $*" >&2 && exit 1; }

busybox mount -o bind "a prefix" "a prefix"
busybox mount -o remount,bind,ro "a prefix"
mkdir /tmp/bin
ln -s "$work/a prefix/bin/profrt" /tmp/bin/profrt
export PATH="/tmp/bin:$PATH" HOME=/tmp
cd /tmp

profrt record -o p -- "$work/skew_host" threads >/dev/null 2>&1
profrt report p | grep -q 'Burn' || fail "the report lacks the hot function"
profrt report p -n 0 | grep -q '::EqualThreads' || fail "C++ names are not demangled"

# The variables of the system's loader reach the program, and nothing of ours does. The tool itself
# must not load what they name.
mkdir libraries
echo "not a library" >libraries/libdw.so.1
LD_LIBRARY_PATH=/tmp/libraries LD_PRELOAD="$work/libfirst_plugin.so" \
  profrt record -o q -- busybox env >variables 2>/dev/null
grep -qx "LD_LIBRARY_PATH=/tmp/libraries:$work/a prefix/lib" variables || fail "$(cat variables)"
grep -qx "LD_PRELOAD=$work/libfirst_plugin.so:libprofrt.so.0" variables || fail "$(cat variables)"
if grep -E 'HIDDEN|LOCPATH|lib/profrt' variables; then fail "the program sees the tool's variables"; fi

# A static program in between, as gosu is.
profrt record -o r -- busybox env "$work/skew_host" threads >/dev/null 2>&1
profrt report r | grep -q Burn || fail "nothing is sampled behind a static program"

# The names and the authorities of a system that is not Debian.
busybox mount -t tmpfs etc /etc
echo "127.0.0.1 store.test" >/etc/hosts
if profrt push p --once --url "https://store.test:$port" 2>log; then fail "an unknown store is trusted"; fi
grep -qi certificate log || fail "$(cat log)"
mkdir -p /etc/pki/tls/certs
cp "$work/certificate" /etc/pki/tls/certs/ca-bundle.crt
profrt push p --once --url "https://store.test:$port" --service archive

profrt serve p 2>log &
for _ in $(busybox seq 100); do
  if wget -q -O metrics http://127.0.0.1:6060/metrics 2>/dev/null; then break; fi
  sleep 0.2
done
grep -q '^profrt_' metrics || fail "serve does not answer: $(cat log)"
[ "$(cat /proc/$!/comm)" = profrt ] || fail "serve has the loader's name"
kill $!
