#!/usr/bin/env bash
# Installs the real MCP servers that the packs are tested on, into the folder for MAYFLOW_TEST_SERVERS.
set -euo pipefail
folder=${1:?Usage: scripts/servers.sh FOLDER}

npm install --silent --prefer-offline --ignore-scripts --no-save --prefix "$folder" \
  @modelcontextprotocol/server-postgres@0.6.2 @modelcontextprotocol/server-slack@2025.4.25 \
  @modelcontextprotocol/server-github@2025.4.8 @gongrzhe/server-gmail-autoauth-mcp@1.1.11 \
  @upstash/context7-mcp@4.7.1 slack-mcp-server-linux-amd64@1.3.0

# uv installs in a tenth of pip's time.
python3 -m pip install --quiet --disable-pip-version-check --root-user-action=ignore --target "$folder/uv" uv==0.14.0
export UV_NATIVE_TLS=1 UV_PYTHON_DOWNLOADS=never UV_LINK_MODE=copy
uv() { "$folder/uv/bin/uv" --quiet "$@"; }
uv venv --python python3 "$folder/python"
uv pip install --python "$folder/python" mcp-server-git==2026.10.19 mcp-server-fetch==2026.10.24

for other in "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.1[2-9]*/bin; do PATH=$PATH:$other; done
if ! uv venv --python '>=3.12' "$folder/postgres-mcp"; then
  echo "postgres-mcp needs Python 3.12, so its test will be skipped." >&2
  exit 0
fi
# It needs the first version of the MCP library. The pglast that it pins cannot be had everywhere.
uv pip install --python "$folder/postgres-mcp" 'mcp[cli]==1.30.0' pglast==7.20 'psycopg[binary]==3.3.11' \
  psycopg-pool==3.3.4 humanize==4.17.0 attrs==26.2.0 instructor==1.18.0
uv pip install --python "$folder/postgres-mcp" --no-deps postgres-mcp==0.3.0
