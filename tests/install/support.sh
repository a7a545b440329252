# shellcheck shell=bash
# What the shell tests share. CTest sets CUFARM_BUILD to the build folder.
set -euo pipefail

source_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build_dir=${CUFARM_BUILD:-$source_dir/build}
toolkit_cache=${CUFARM_TOOLKIT_CACHE:-$HOME/.cache/cufarm}
scratch=$(mktemp -d)

stop_jobs() {
  local job
  for job in $(jobs -p); do kill "$job" 2>/dev/null || true; done
  wait
}

clean_up() {
  stop_jobs
  rm -rf --one-file-system "$scratch"
}
trap clean_up EXIT

fail() {
  printf 'FAILED: %s\n' "$*" >&2
  exit 1
}

# expect_in TEXT PART...
expect_in() {
  local part
  for part in "${@:2}"; do [[ $1 == *"$part"* ]] || fail "no '$part' in: $1"; done
}

expect_equal() { [[ $1 == "$2" ]] || fail "got '$1', and not '$2'"; }

# Runs a command that must succeed and print nothing, not even a warning.
expect_silence() {
  local output
  output=$("$@" 2>&1) && [[ -z $output ]] && return
  fail "$* said: $output"
}

# expect_whole_manual PREFIX: every file that the manual links to is installed.
expect_whole_manual() {
  local links page link
  links=$(grep -roE --include='*.md' '\]\([^):#]+[)#]' "$1/share/doc/cufarm")
  while IFS=: read -r page link; do
    [[ -e ${page%/*}/${link:2:-1} ]] || fail "$page links to ${link:2:-1}, which isn't installed"
  done <<<"$links"
}

# make_package DEB|TGZ: prints the new package's path.
make_package() {
  cpack --config "$build_dir/CPackConfig.cmake" -G "$1" -B "$scratch/$1" >&2
  find "$scratch/$1" -maxdepth 1 -type f
}

# The folder of the cache's CUDA 13.0.
cached_toolkit() { realpath "$toolkit_cache/toolkits/cuda-13.0"; }
