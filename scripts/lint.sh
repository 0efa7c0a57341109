#!/usr/bin/env bash
# Checks the format of the named files and lints them; with no names, every file of the project.
#
#   scripts/lint.sh [--fix] [FILE...]     --fix reformats C and C++ in place first
set -euo pipefail
caller=$PWD
# shellcheck source=scripts/workspace.sh
source "$(dirname "$0")/workspace.sh"
install_packages "${BUILD_PACKAGES[@]}" "${LINT_PACKAGES[@]}"

format=(--dry-run --Werror)
if [[ ${1-} == --fix ]]; then
  format=(-i)
  shift
fi
if (($#)); then
  names=$(cd "$caller" && realpath -e --relative-to="$CHECKOUT" -- "$@")
else
  names=$(git -C "$CHECKOUT" ls-files --cached --others --exclude-standard)
fi

sources=() headers=() shell=() javascript=() python=() go=()
while read -r file; do
  [[ -f $file ]] || continue
  case $file in
    # These need an interpreter's headers, so only their format is checked.
    runtime/interpreters/*/offsets.c) headers+=("$file") ;;
    # This stands in for glibc, under its names.
    third_party/toolchains/*.c) headers+=("$file") ;;
    *.c | *.cc) sources+=("$file") ;;
    *.h | *.hpp) headers+=("$file") ;;
    *.sh | *.bash | .ci/run) shell+=("$file") ;;
    *.js | *.mjs) javascript+=("$file") ;;
    *.go) go+=("$file") ;;
    *.py) python+=("$file") ;;
  esac
done <<<"$names"

quiet=("--ui_event_filters=-info" --noshow_progress --keep_going)

# Makes the generated files that sources include.
generate_files() {
  bazel query "${quiet[@]}" 'filter("[.](h|inc)$", kind("generated file", //...:*))' |
    xargs -r bazel build "${quiet[@]}" --show_result=0
}

# compile_commands [BAZEL_OPTION...]: those of a cross build get clang's own headers for GCC's.
compile_commands() {
  bazel aquery "${quiet[@]}" "$@" --output=jsonproto 'mnemonic(CppCompile, //...)' |
    jq --arg root "$PWD" --arg base "$(bazel info "${quiet[@]}" output_base)" '.actions[].arguments | {
        directory: $root,
        file: .[index("-c") + 1],
        arguments: map(
          select(test("^-(fno-canonical-system-headers|D__(DATE|TIME))|/compiler/builtin$") | not) |
          sub("^-isystemexternal/"; "-isystem\($base)/external/") | sub("^-nostdinc$"; "-nostdlibinc"))
      }'
}

# Gives clang-tidy, and editors, the options that Bazel compiles each file with. A file that is only
# for another system gets those of a build for it.
write_compile_commands() {
  local commands config
  commands=$(compile_commands) || return
  for config in arm64 musl x86-64; do
    printf '%s\n' "$@" | grep -vxFf <(jq -r .file <<<"$commands") >/dev/null || break
    [[ $config != x86-64 || $HOSTTYPE != x86_64 ]] || break
    install_packages "${CROSS_PACKAGES[@]}"
    commands+=$(compile_commands --config="$config") || return
  done
  jq -s 'unique_by(.file)' <<<"$commands" >compile_commands.json
}

# Largest first, so that no core idles at the end.
tidy() {
  stat --format='%s %n' -- "$@" | sort -rn | cut -d' ' -f2- |
    xargs -d'\n' -n1 -P"$(nproc)" clang-tidy --quiet -p . \
      --extra-arg=-Wno-unknown-warning-option \
      --extra-arg=-Wno-unused-command-line-argument --extra-arg=-fno-caret-diagnostics
}

failures=()
check() { "$@" || failures+=("$1"); }

if ((${#sources[@]} + ${#headers[@]})); then
  check clang-format "${format[@]}" "${sources[@]}" "${headers[@]}"
  check "$CHECKOUT/scripts/check_portability.sh" "${sources[@]}" "${headers[@]}"
fi
# A header is linted with each source that includes it.
if ((${#sources[@]})); then
  check generate_files
  check write_compile_commands "${sources[@]}"
  check tidy "${sources[@]}"
fi
if ((${#shell[@]})); then
  check shellcheck --external-sources "${shell[@]}"
fi
if ((${#javascript[@]})); then
  install_packages "${JAVASCRIPT_LINT_PACKAGES[@]}"
  # A Node.js that is not Debian's does not look there for the linter's modules.
  export NODE_PATH=/usr/share/nodejs
  check eslint --config scripts/eslint.json --format unix --max-warnings 0 "${javascript[@]}"
  check tsc --noEmit --allowJs --checkJs --target es2020 --moduleResolution node "${javascript[@]}"
fi
if ((${#python[@]})); then
  install_packages "${PYTHON_LINT_PACKAGES[@]}"
  check flake8 --max-line-length 100 "${python[@]}"
  check mypy --cache-dir /dev/null "${python[@]}"
fi
if ((${#go[@]})); then
  install_packages "${GO_LINT_PACKAGES[@]}"
  for file in "${go[@]}"; do
    check diff -u "$file" <(gofmt "$file")
    check go vet "$file"
  done
fi

if ((${#failures[@]})); then
  echo "lint failed: ${failures[*]}" >&2
  exit 1
fi
