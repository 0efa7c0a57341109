# shellcheck shell=bash
# Fetches Debian packages of any release and processor, without root and without touching the
# machine's own package lists. Sourced by the scripts that make sysroots, archives and test beds.

DEBIAN_KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg
PROFRT_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/profrt

# Prints the name of this machine's release, such as bookworm.
own_suite() { sed -n 's/^VERSION_CODENAME=//p' /etc/os-release; }

# Prints "SUITE ADDRESS" for each archive of Debian's own that this machine's apt uses.
own_archives() {
  # shellcheck disable=SC2016
  env -u APT_CONFIG apt-get indextargets --format '$(RELEASE) $(REPO_URI)' \
    'Created-By: Packages' 'Origin: Debian' 'Component: main' | sort -u | grep . || {
    echo "apt knows no Debian archive; run apt-get update" >&2
    return 1
  }
}

# debian_sources SUITE: prints apt's source lines. This machine's own release comes with its updates.
debian_sources() {
  local archives suite address
  archives=$(own_archives) || return
  while read -r suite address; do
    if [[ $1 == "$(own_suite)" ]]; then
      echo "deb [signed-by=$DEBIAN_KEYRING] $address $suite main"
    elif [[ $suite != *-* ]]; then
      echo "deb [signed-by=$DEBIAN_KEYRING] $address $1 main"
    fi
  done <<<"$archives"
}

# Prints the machine's settings for downloads, such as its proxy.
download_settings() {
  env -u APT_CONFIG apt-config dump | grep -E '^Acquire::(Check-|https?::Proxy)' || true
  echo 'Acquire::Languages "none";'
}

# private_apt SUITE ARCHITECTURE: from here on, this shell's apt sees only that release, with
# nothing installed. The architecture "source" gives source packages. Call it in a subshell, which
# holds the lists' lock until it ends.
private_apt() {
  local state=$PROFRT_CACHE/apt/$1-$2 lock
  mkdir -p "$state"/{etc/apt/{apt.conf.d,preferences.d},var/{lib/apt/lists,cache/apt/archives}/partial}
  exec {lock}>"$state/lock"
  flock "$lock"
  debian_sources "$1" >"$state/etc/apt/sources.list"
  {
    download_settings
    echo "Dir \"$state\"; Dir::State::status \"/dev/null\"; APT::Sandbox::User \"$(id -un)\";"
    if [[ $2 == source ]]; then
      sed -i 's/^deb /deb-src /' "$state/etc/apt/sources.list"
    else
      echo "APT::Architecture \"$2\"; APT::Architectures { \"$2\"; };"
    fi
  } >"$state/apt.conf"
  export APT_CONFIG=$state/apt.conf
  apt-get -qq update
}

# with_dependencies PACKAGE...: prints the packages and all that they need, one a line.
with_dependencies() {
  apt-get --simulate --no-install-recommends install "$@" | awk '$1 == "Inst" { print $2 }' | grep .
}

# unpack_packages ROOT PACKAGE...: unpacks the packages alone, and runs none of their scripts.
# ROOT/.packages/NAME gets each one's source package and version, and then its files.
unpack_packages() (
  local into deb
  mkdir -p "$1/.packages"
  into=$(realpath "$1")
  debs=$(mktemp -d)
  trap 'rm -rf "$debs"' EXIT
  cd "$debs" || exit
  apt-get -qq download "${@:2}"
  for deb in *.deb; do
    {
      # shellcheck disable=SC2016
      dpkg-deb --show --showformat '${source:Package}=${source:Version}\n' "$deb"
      dpkg-deb --fsys-tarfile "$deb" | tar -xv --no-same-owner --keep-directory-symlink -C "$into"
    } >"$into/.packages/${deb%%_*}"
  done
)

# merge_usr ROOT: makes an empty root whose /bin and /lib are links into /usr, as on a running system.
merge_usr() {
  local folder
  for folder in bin sbin lib lib64; do
    mkdir -p "$1/usr/$folder"
    ln -sfT "usr/$folder" "$1/$folder"
  done
}
