#!/bin/sh
# Prints the path of a Python that has the packages of the example, or with the argument fastmcp those of FastMCP.
# It installs them the first time.
set -eu
requirements="$(dirname "$0")/../../examples/clients/requirements.txt"
venv="${XDG_CACHE_HOME:-$HOME/.cache}/toolrack-ci/python"
if [ "${1-}" = fastmcp ]; then
  requirements="$(dirname "$0")/../../bench/peer/requirements.txt"
  venv="$venv-fastmcp"
fi
if ! cmp -s "$requirements" "$venv/requirements.txt"; then
  python3 -m venv --clear "$venv" >&2
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --only-binary :all: -r "$requirements" >&2
  cp "$requirements" "$venv/requirements.txt"
fi
echo "$venv/bin/python"
