# shellcheck shell=bash
# The Debian packages that the project uses, by purpose, and the function that installs them.
# Sourced by the other scripts.
# shellcheck disable=SC2034

# What the library and the tool are built against. A sysroot has them for another processor.
LIBRARY_PACKAGES=(
  libabsl-dev
  libcli11-dev
  libbrotli-dev
  libcpp-httplib-dev
  libcurl4-openssl-dev
  libdeflate-dev
  libdw-dev
  libelf-dev
  libiberty-dev
  liblzma-dev
  libncurses-dev
  libprotozero-dev
  libre2-dev
  libssl-dev
  libunwind-dev
  libzstd-dev
  rapidjson-dev
  zlib1g-dev
)

TEST_LIBRARY_PACKAGES=(
  libgmock-dev
  libgtest-dev
  libprotobuf-dev
)

# What the tool loads only when it is needed: a UTF-8 locale, and debuginfod's client.
# The archives bring it along.
BUNDLED_PACKAGES=(
  libc-bin
  libdebuginfod1
)

# To build the library, the tool and the examples.
BUILD_PACKAGES=(
  bazel-bootstrap
  bazel-platforms
  bazel-rules-cc
  bazel-skylib
  g++
  pkgconf
  "${LIBRARY_PACKAGES[@]}"
)

# To build for the other processor and for musl.
CROSS_PACKAGES=(
  "g++-$(if [[ $HOSTTYPE == aarch64 ]]; then echo x86-64; else echo aarch64; fi)-linux-gnu"
  patchelf
)

DEMO_PACKAGES=(
  wrk
)

TEST_PACKAGES=(
  apache2-bin
  binutils
  btrfs-progs
  celery
  chromium
  clang
  curl
  default-jdk-headless
  dwz
  gdb
  golang-go
  gosu
  gunicorn
  jq
  libapache2-mod-php
  libclang-rt-dev
  libdebuginfod1
  libfcgi-bin
  libgoogle-perftools-dev
  libjemalloc2
  libxml2-utils
  lld
  llvm
  mold
  nginx
  nodejs
  openssl
  php-cli
  php-dev
  php-fpm
  postgresql
  protobuf-compiler
  puma
  python3
  python3-dev
  python3-flask
  python3-gevent
  ruby
  ruby-dev
  unicorn
  uwsgi-plugin-python3
  wrk
  xfsprogs
  xz-utils
  "${TEST_LIBRARY_PACKAGES[@]}"
)
# From Debian 13 on, gold and dwp are a package of their own.
grep -qs '^VERSION_ID="12"' /etc/os-release || TEST_PACKAGES+=(binutils-gold)

BENCHMARK_PACKAGES=(
  afl++
  chromium
  golang-go
  gunicorn
  libgoogle-perftools4
  linux-perf
  nginx
  php-cli
  php-excimer
  postgresql
  python3
  python3-django
  python3-flask
  redis-server
  ruby-stackprof
  time
  wrk
)

RELEASE_PACKAGES=(
  python3-wheel
  "${CROSS_PACKAGES[@]}"
)

# For testing/beds, which installs QEMU and Podman when a bed needs them.
BED_PACKAGES=(
  iproute2
  jq
  python3
  "${CROSS_PACKAGES[@]}"
)

INSTALL_TEST_PACKAGES=(
  cmake
  make
)

RELEASE_TEST_PACKAGES=(
  openssl
  python3-venv
  "${BED_PACKAGES[@]}"
)

LINT_PACKAGES=(
  clang-format
  clang-tidy
  git
  jq
  shellcheck
)

JAVASCRIPT_LINT_PACKAGES=(
  eslint
  node-typescript
)

GO_LINT_PACKAGES=(
  golang-go
)

PYTHON_LINT_PACKAGES=(
  flake8
  mypy
)

# debian_architecture PROCESSOR: prints Debian's name for x86_64 or aarch64.
debian_architecture() { if [[ $1 == x86_64 ]]; then echo amd64; else echo arm64; fi; }

# Runs as root. Tests start their own servers, so a server installed here is neither started nor
# enabled at boot.
apt_install_without_services() {
  local policy=/usr/sbin/policy-rc.d package new_services=()
  local apt=(apt-get -qq -o DPkg::Lock::Timeout=300 -o Dpkg::Use-Pty=0)
  if [[ ! -e $policy && ! -L $policy ]]; then
    trap 'rm -f /usr/sbin/policy-rc.d' EXIT
    printf '#!/bin/sh\nexit 101\n' >"$policy"
    chmod 755 "$policy"
  fi
  for package; do
    [[ -e /etc/init.d/$package ]] || new_services+=("$package")
  done
  # One unreachable source fails the update, though the others may have all that is needed.
  "${apt[@]}" update || true
  DEBIAN_FRONTEND=noninteractive "${apt[@]}" install -y --no-install-recommends "$@" >/dev/null
  for package in "${new_services[@]}"; do
    if [[ -e /etc/init.d/$package ]]; then update-rc.d "$package" disable || true; fi
  done
}

# Installs those of the named packages that are missing.
install_packages() {
  local package missing=() sudo=()
  if ! command -v apt-get >/dev/null; then
    echo "This system has no apt. The next steps need its equivalents of these Debian packages:" >&2
    echo "  $*" >&2
    return 0
  fi
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "Packages are missing and there is no sudo. As root, run:" >&2
      echo "  apt-get install --no-install-recommends ${missing[*]}" >&2
      return 1
    fi
    sudo=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  "${sudo[@]}" bash -ec "$(declare -f apt_install_without_services)"'
    apt_install_without_services "$@"' bash "${missing[@]}" </dev/null >&2
}
