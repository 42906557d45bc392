#!/usr/bin/env bash
# Deploys the package as docs/operations.md says: in a bundle, in a Next.js app, and by the Dockerfile's steps.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
tarball=${1:?Name the tarball} work=${2:?Name a scratch folder}
export MAYFLOW_STATE=$work/state NEXT_TELEMETRY_DISABLED=1

offline() { unshare --net --map-current-user --keep-caps bash -c 'ip link set lo up && eval "$1"' - "$1"; }
# Starts a server, waits until a command succeeds against it, and ends it.
serving() { offline "$1 & trap 'kill \$!' EXIT; for _ in {1..60}; do { $2; } 2>/dev/null && exit; sleep 0.5; done; exit 1"; }
command -v ip >/dev/null || { apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq iproute2; }

cp -r "$root/examples/next" "$work/next"
cd "$work/next"
echo "use: [fetch]" >>mayflow.yaml
npm install --silent --prefer-offline --ignore-scripts --prefix . "$tarball" next@16.5.3 react@19 react-dom@19

echo "A bundle, with no node_modules beside it"
"$root/node_modules/.bin/esbuild" app/api/send/route.js --bundle --platform=node --format=esm --external:libpg-query \
  --splitting --outdir="$work/bundle" --out-extension:.js=.mjs --log-level=error
run='console.log(await (await (await import("./route.mjs")).GET()).text())'
(
  cd "$work/bundle"
  if ! node -e 'require("node:sqlite")' 2>/dev/null; then
    { node --input-type=module -e "$run" 2>&1 || true; } | grep -o 'the package "libsql" cannot be loaded'
    ln -s ../next/node_modules
  fi
  node --input-type=module -e "$run" | grep '"deny"'
)

echo "Next.js, from its standalone output alone"
offline "node_modules/.bin/next build" >build.log || { cat build.log; exit 1; }
mv .next/standalone "$work/standalone"
cd "$work/standalone"
rm -rf "$work/next"
serving "HOSTNAME=127.0.0.1 PORT=3000 node server.js" \
  "node -e \"fetch('http://127.0.0.1:3000/api/send').then((r) => r.text()).then(console.log)\" | grep deny"

echo "The Dockerfile's steps, with no Docker"
step() { sed -n "s/^$1 //p" "$root/Dockerfile"; }
mkdir -p "$work/image/config"
cd "$work/image"
cp "$tarball" .
cp "$root/examples/next/mayflow.yaml" config
sh -c "$(step RUN)"
export "$(step ENV)"
serving "$(step ENTRYPOINT | tr -d '[],') $(step CMD | tr -d '[],') >serve.log" "$(step 'HEALTHCHECK CMD')"
test -s state/mayflow.db
