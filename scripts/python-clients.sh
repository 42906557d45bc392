#!/usr/bin/env bash
# Installs the Python clients that the proxy is tested behind into the folder $1, and prints that folder's python.
set -euo pipefail
python3 -m venv "$1" >&2
"$1/bin/pip" install --quiet --disable-pip-version-check "uv==0.14.0" >&2
"$1/bin/uv" pip install --quiet --python "$1/bin/python" --requirement "$(dirname "$0")/../test/proxy/requirements.txt" >&2
echo "$1/bin/python"
