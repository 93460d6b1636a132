# shellcheck shell=bash
# Installing Debian packages. Sourced by the other scripts.

# Installs those of the named packages that are missing, and says so.
need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian; make sure that you have the likes of: $*" >&2
    return
  fi
  local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  for package in "$@"; do
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
      missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  echo "Installing Debian packages: ${missing[*]}" >&2
  [ "$(id -u)" -eq 0 ] || apt=(sudo "${apt[@]}")
  "${apt[@]}" update >&2
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}

need_build_packages() {
  need_packages gcc libc6-dev cmake ninja-build libuv1-dev zlib1g-dev
}
