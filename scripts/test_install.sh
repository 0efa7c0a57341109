#!/usr/bin/env bash
# Installs into a temporary prefix, and tries that copy. Arguments go to `bazel build`.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$(dirname "$0")/install.sh" "$work/a prefix" "$@"
"$(dirname "$0")/test_prefix.sh" "$work/a prefix"
