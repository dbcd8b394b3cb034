#!/bin/sh
# Packs the DSH plugin and the built programs as OUT/dsh-mcp-VERSION.tgz.
# Usage: npm-package.sh OUT VERSION BINARIES
# BINARIES holds a folder of programs for each system, named GOOS-GOARCH.
set -eu

out=$1 version=${2#v} binaries=$3
root=$(dirname "$0")/..
source=$root/internal/dsh/plugin
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

mkdir -p "$out" "$stage/package"
cp "$source"/*.mjs "$source/cordis.patch.yml" "$root/LICENSE" "$stage/package"
cp -R "$root"/README*.md "$root/docs" "$stage/package"
cp -R "$binaries" "$stage/package/bin"
sed "s/\"version\": \"0.0.0\"/\"version\": \"$version\"/" "$source/package.json" >"$stage/package/package.json"
tar -czf "$out/dsh-mcp-$version.tgz" -C "$stage" package
