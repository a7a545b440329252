# shellcheck shell=bash
# Gets real CUDA toolkits into the CUFARM_HOME of the environment. Needs setup.sh, and cufarm built.
# Callers test these functions' status, which turns `set -e` off: each step returns by itself.
: "${root:?}" "${cufarm:?}"

CUFARM_TOOLKIT_CACHE=$(realpath -m "${CUFARM_TOOLKIT_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/cufarm}")

has_conda() { has micromamba || has mamba || has conda; }

# Whether a toolkit has a host compiler that it accepts: the one of this version, or any.
has_usable_toolkit() {
  local pattern="\"version\":\"${1:-[0-9.]+}\"[^}]*\"host_compilers\":\\[\""
  [[ $("$cufarm" toolkit list --json) =~ $pattern ]]
}

# Lays out CUDA 11.2 or 11.8 in FOLDER from Debian's packages, and adds it with a GCC that it accepts.
add_debian_toolkit() {
  local version=$1 folder=$2
  if [[ ! -x $folder/bin/nvcc ]]; then
    say "Installing CUDA $version from Debian's packages into $folder (a download of up to 900 MB)"
    install_packages debian-archive-keyring || return
    # It gets its name only when it is whole.
    rm -rf "$folder.partial"
    "$root/scripts/debian-toolkit" "$version" "$folder.partial" >&2 || return
    mv -T "$folder.partial" "$folder" || return
  fi
  if has_conda; then
    "$cufarm" toolkit add "$folder" --install-host-compiler >/dev/null
  else
    install_packages g++-11 && "$cufarm" toolkit add "$folder" --host-compiler "$(command -v g++-11)" >/dev/null
  fi
}

# The six releases that the tests use, or only Debian's two without conda. One that is there already costs nothing.
install_test_toolkits() {
  local version
  if has_conda; then
    for version in 12.0 12.4 12.9 13.0; do
      "$cufarm" toolkit install "$version" >/dev/null || return
    done
    "$cufarm" toolkit install 12.9 --host-compiler gcc-10 --cuda-compiler clang-22 >/dev/null || return
  fi
  for version in 11.2 11.8; do
    has_usable_toolkit "$version" || add_debian_toolkit "$version" "$CUFARM_HOME/toolkits/debian-$version" || return
  done
}

# install_tool NAME PACKAGE: a program that the tests or the linters need, into tools/NAME of the toolkit cache.
install_tool() {
  local prefix=$CUFARM_TOOLKIT_CACHE/tools/$1 conda
  [[ ! -f $prefix/.complete ]] || return 0
  conda=$(command -v micromamba || command -v mamba || command -v conda) ||
    { say "$1 needs micromamba, mamba or conda on the PATH" && return 1; }
  say "Installing $1 from conda-forge into $prefix"
  rm -rf "$prefix"
  "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$2" >&2 || return
  touch "$prefix/.complete"
}

# Enough for a first run: the last release for old cards and the first without them, or else any toolkit.
install_starter_toolkits() {
  local version
  if has_conda; then
    for version in 12.9 13.0; do
      has_usable_toolkit "$version" || "$cufarm" toolkit install "$version" >/dev/null ||
        say "Going on without CUDA $version"
    done
  else
    say "For more toolkits, put micromamba, mamba or conda on the PATH and run: $cufarm toolkit install 12.9"
  fi
  has_usable_toolkit && return
  if [[ $(os_release ID) == ubuntu && -z ${DEBIAN_MIRROR:-} ]]; then
    install_packages nvidia-cuda-toolkit g++-12
  else
    add_debian_toolkit 11.8 "$CUFARM_HOME/toolkits/debian-11.8"
  fi
}
