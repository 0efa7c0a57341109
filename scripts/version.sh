# shellcheck shell=bash
# Sets VERSION and MAJOR, the soname's number. Sourced from the top of the checkout.
# shellcheck disable=SC2034
VERSION=$(sed -n 's/^    version = "\(.*\)",$/\1/p' MODULE.bazel)
MAJOR=${VERSION%%.*}
