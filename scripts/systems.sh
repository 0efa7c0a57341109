# shellcheck shell=bash
# Builds for a system, which is named PROCESSOR-LIBC. Sourced from the top of the checkout, by a
# script that may set the array `bazel_options`.
# shellcheck disable=SC2154

declare -A CONFIG_OF=(
  [aarch64-gnu]=arm64
  [aarch64-musl]=arm64-musl
  [x86_64-gnu]=x86-64
  [x86_64-gnu-2.28]=glibc-2.28
  [x86_64-musl]=musl
)

# build_for SYSTEM TARGET...: prints the folder of the outputs. For the machine's own system this is
# the ordinary build, so what is shipped is what the tests ran.
build_for() {
  local config=("--config=${CONFIG_OF[$1]}") outputs=bazel-${CONFIG_OF[$1]}-bin
  if [[ $1 == "$HOSTTYPE-gnu" ]]; then config=() outputs=bazel-bin; fi
  bazel build "${config[@]}" "${bazel_options[@]}" --show_result=0 "${@:2}" >&2 || return
  realpath "$outputs"
}

# sysroot_of SYSTEM: prints the folder that third_party/toolchains/make_sysroot.sh has filled.
sysroot_of() {
  local name=profrt_sysroot_${CONFIG_OF[$1]//[-.]/_} file
  file=$(bazel query --noshow_progress --output=location "@$name//:versions") || return
  dirname "${file%%:*}"
}
