# Installs what a Debian or Ubuntu machine lacks. Scripts source this, and may add to the two lists.
# SPDX-License-Identifier: LGPL-2.1-or-later
# shellcheck shell=bash

has_library() {
  PATH=$PATH:/sbin:/usr/sbin ldconfig -p | grep -E "$1" >/dev/null
}

# What the build needs. Without dpkg-dev, Meson would install to a lib64 that nothing searches.
wheel_packages=(gcc libc6-dev pkg-config libglib2.0-dev libpng-dev python3-dev)
packages=("${wheel_packages[@]}" dpkg-dev meson ninja-build libgstreamer1.0-dev
  libgstreamer-plugins-base1.0-dev)
if has_library libcuda.so.1; then
  packages+=(libgstreamer-plugins-bad1.0-dev) # For CUDA memory.
fi
# Libraries such as libllvm, to get in the newest version that the distribution offers, if any.
versioned_packages=()

newest_packages() {
  local name
  for name in "${versioned_packages[@]}"; do
    apt-cache search --names-only "^${name}[0-9.]+\$" | cut -d' ' -f1 | sort -V | tail -n 1
  done
}

# Where all packages are there, this needs no privileges.
install_packages() {
  local package missing=() sudo=()

  for package in "${packages[@]}" $(newest_packages); do
    [[ $(dpkg-query -W -f '${db:Status-Abbrev}' "$package" 2>/dev/null) == ?i* ]] ||
      missing+=("$package")
  done
  [ "${#missing[@]}" -gt 0 ] || return 0

  if [ "$(id -u)" != 0 ]; then
    sudo=(sudo)
    if ! command -v sudo >/dev/null; then
      echo "Packages are missing, and so is sudo. As root: apt-get install ${missing[*]}" >&2
      exit 1
    fi
  fi
  echo "Installing ${missing[*]}"
  # One stale source among the machine's must not stop us: the install tells whether it matters.
  "${sudo[@]}" apt-get update -qq || true
  mapfile -t -O "${#missing[@]}" missing < <(newest_packages) # A new machine had no lists before.
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    -o DPkg::Lock::Timeout=300 "${missing[@]}"
}
