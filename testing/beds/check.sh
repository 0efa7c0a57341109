#!/usr/bin/env bash
# Runs the awkward hosts and a prefork program in each bed, and prints a table of the results.
#
#   testing/beds/check.sh RELEASE [BED...] [BAZEL_OPTION...]
#
# RELEASE is where scripts/release.sh wrote its archives. With --checkout in its place, the libraries
# are built from the checkout, and the tool is not tried in the beds. With no BED, all of beds.txt
# are run. CASES names other hosts than those of cases.txt, or is "all". KEEP names a folder to
# keep the logs and profiles in.
set -euo pipefail
shopt -s inherit_errexit
if [[ ! -d ${1-} && ${1-} != --checkout ]]; then
  sed -n '2,/^[^#]/s/^# \?//p' "$0" >&2
  exit 2
fi
release=$([[ $1 == --checkout ]] || realpath -- "$1")
shift
work=$(realpath -m -- "${KEEP:-$(mktemp -d)}")
[[ ${KEEP-} ]] || trap 'rm -rf "$work"' EXIT
# shellcheck source=scripts/workspace.sh
source "$(dirname "$0")/../../scripts/workspace.sh"
source scripts/version.sh
source scripts/systems.sh
install_packages "${BUILD_PACKAGES[@]}" "${BED_PACKAGES[@]}"

beds=()
while (($#)) && [[ $1 != -* ]]; do beds+=("$1") && shift; done
((${#beds[@]})) || mapfile -t beds < <(awk '/^[^#]/ { print $1 }' testing/beds/beds.txt)
bazel_options=("--ui_event_filters=-info" --noshow_progress "$@")

# What the programs are run with: an archive, or the library alone.
fill_prefix() {
  local system=$1 prefix=$2 built
  mkdir -p "$prefix/lib"
  if [[ $release ]]; then
    tar -xzf "$release/profrt-$VERSION-$system.tar.gz" --strip-components=1 -C "$prefix"
  else
    built=$(build_for "$system" //:libprofrt.so)
    cp "$built/libprofrt.so" "$prefix/lib/"
  fi
}

run_bed() {
  local folder=$work/$1 programs built
  programs=$(awk -v name="$1" '$1 == name { print $2 }' testing/beds/beds.txt)
  [[ $programs ]] || { echo "there is no bed named $1 in testing/beds/beds.txt" >&2 && exit 2; }
  rm -rf "$folder"
  fill_prefix "${programs%-2.28}" "$folder/prefix"
  built=$(build_for "$programs" //testing/hosts:hosts //testing:skew_host)
  cp "$built"/testing/{skew_host,hosts/hosts,hosts/lib*_plugin.so} testing/beds/inside.sh "$folder/"
  printf '%s\n' "${cases[@]}" >"$folder/cases"
  echo "Running $1" >&2
  (cd "$folder" && "$CHECKOUT/testing/beds/bed.sh" "$1" sh inside.sh "$folder/prefix" "${cases[@]}") \
    >"$folder/console" 2>&1 || cat "$folder/console" >&2
}

native=$(build_for x86_64-gnu //tools/cli:profrt //testing/hosts:hosts)
names=${CASES:-$(grep -v '^#' testing/beds/cases.txt)}
if [[ $names == all ]]; then names=$("$native/testing/hosts/hosts" --list); fi
read -ra cases <<<"${names//$'\n'/ }"
for bed in "${beds[@]}"; do run_bed "$bed"; done
python3 testing/beds/judge.py "$native/tools/cli/profrt" "${beds[@]/#/$work/}"
