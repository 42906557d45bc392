#!/bin/sh
# Installs the package outside the checkout, from a tarball and from a git URL, and uses it as a newcomer would.
set -eu
root=$(pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

npx publint --strict
tarball=$work/$(npm pack --silent --ignore-scripts --pack-destination "$work")
for source in "$tarball" "git+file://$root"; do
  cd "$(mktemp -d "$work/app.XXXXXX")"
  echo '{ "private": true }' >package.json
  npm install --silent --prefer-offline "$source"
  npx --no mayflow demo | grep "invoice.txt is intact"
  npx --no mayflow check --policy node_modules/mayflow/examples/office/mayflow.yaml
  node --input-type=module -e 'await import("mayflow"); await import("mayflow/plan"); await import("mayflow/boundaries");'
done
