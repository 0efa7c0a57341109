# shellcheck shell=bash
# Sourced first by each script: enters the Bazel workspace and loads scripts/packages.sh.

CHECKOUT=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
cd "$CHECKOUT" || exit

# Bazel refuses a workspace whose path has a space, but follows links out of one that has none.
if [[ $CHECKOUT == *" "* ]]; then
  links=${XDG_CACHE_HOME:-$HOME/.cache}/profrt/$(md5sum <<<"$CHECKOUT" | cut -c1-32)
  mkdir -p "$links"
  find "$CHECKOUT" -mindepth 1 -maxdepth 1 ! -name 'bazel-*' -exec ln -sfn -t "$links" {} +
  cd "$links" || exit
fi

source scripts/packages.sh
