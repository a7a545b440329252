# shellcheck shell=bash
# What the steps of action.yml share.
set -euo pipefail

work=$RUNNER_TEMP/cufarm
export CUFARM_HOME=$work/home
# shellcheck disable=SC2034 # the steps use them
cufarm=$work/program/bin/cufarm reports=$work/reports parts=$work/parts

# Neither argument may hold a line break.
output() { printf '%s=%s\n' "$1" "$2" >>"$GITHUB_OUTPUT"; }

digest() { sha256sum | cut -c 1-16; }

# The runner reads commands from all that a step prints. It doesn't while this runs, and no build knows the token.
without_commands() {
  local token status=0
  token=$(head -c 32 /dev/urandom | sha256sum | cut -c 1-64)
  echo "::stop-commands::$token"
  "$@" 2>&1 || status=$?
  printf '\n::%s::\n' "$token"
  return "$status"
}
