#!/bin/sh
# Brings a fresh or changed checkout to the point where it runs: dependencies, then the build.
set -e
cd "$(dirname "$0")/.."
if [ ! -e node_modules/.package-lock.json ] ||
  [ package-lock.json -nt node_modules/.package-lock.json ]; then
  npm ci --include=dev --ignore-scripts --no-audit --no-fund >&2
fi
npm run -s build >&2
