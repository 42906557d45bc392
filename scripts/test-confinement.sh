#!/usr/bin/env bash
# Runs the tests that need bubblewrap or a real coding agent, in a network namespace with no way out.
# The folder is where Codex and Gemini CLI get installed.
set -euo pipefail
cd "$(dirname "$0")/.."
hosts=${1:?Name a scratch folder}

if ! command -v bwrap ip curl python3 | wc -l | grep -qx 4; then
  apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq bubblewrap iproute2 curl python3
fi
npm install --silent --prefer-offline --ignore-scripts --no-save --prefix "$hosts" @openai/codex@0.177.4 @google/gemini-cli@0.72.0
export MAYFLOW_TEST_SANDBOX=1 MAYFLOW_TEST_CODEX=$hosts/node_modules/.bin/codex MAYFLOW_TEST_GEMINI=$hosts/node_modules/.bin/gemini
unshare --net --map-current-user --keep-caps sh -c 'ip link set lo up && exec npx vitest run test/exec test/hooks/real-hosts.test.ts test/setup/real-clients.test.ts'
