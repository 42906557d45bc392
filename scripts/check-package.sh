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
  packages=$(($(npm ls --all --parseable | wc -l) - 1)) megabytes=$(du -sm node_modules | cut -f1)
  echo "The install is $packages packages and $megabytes MB."
  [ "$packages" -lt 25 ]
  [ "$megabytes" -lt 40 ]
  npx --no mayflow demo | grep "invoice.txt is intact"
  npx --no mayflow check --policy node_modules/mayflow/examples/office/mayflow.yaml
  node --input-type=module -e 'await import("mayflow"); await import("mayflow/plan"); await import("mayflow/boundaries");'
done

# The public types need no package that is bundled, and so not installed.
printf 'export * as %s from "%s";\n' main mayflow plan mayflow/plan boundaries mayflow/boundaries >types.mts
"$root/node_modules/.bin/tsc" --ignoreConfig --noEmit --strict --module nodenext --types node --typeRoots "$root/node_modules/@types" types.mts

"$root/scripts/check-deployment.sh" "$tarball" "$work"
