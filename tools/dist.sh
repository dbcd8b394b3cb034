#!/bin/sh
# Builds the release into dist/: an archive for each system, the npm package and
# their checksums.
# Usage: dist.sh VERSION GOOS-GOARCH...
set -eu

version=$1
shift
if ! echo "$version" | grep -Eqx '[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?'; then
	echo "$0: the version must look like 1.2.3 or 1.2.3-rc.1" >&2
	exit 2
fi
cd "$(dirname "$0")/.."
dist=$PWD/dist
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
rm -rf "$dist"
mkdir "$dist"

# Prints the licences of the modules that are linked in, which must go with them.
notices() {
	go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/... | sort -u |
		while read -r module dir; do
			printf '\n==== %s\n\n' "$module"
			find "$dir" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'notice*' \) -exec cat {} +
		done
}

for target; do
	export GOOS="${target%-*}" GOARCH="${target#*-}" CGO_ENABLED=0
	name=dsh-mcp-$version-$target
	echo "building $name"
	go build -trimpath -ldflags "-s -w -X dsh-mcp/internal/buildinfo.Version=$version" -o "$stage/binaries/$target/" ./cmd/...
	notices >"$stage/binaries/$target/NOTICES"
	cp -R "$stage/binaries/$target" "$stage/$name"
	cp -R LICENSE README*.md docs "$stage/$name"
	if [ "$GOOS" = windows ]; then
		(cd "$stage" && zip -qrX "$dist/$name.zip" "$name")
	else
		tar -C "$stage" --owner=0 --group=0 -czf "$dist/$name.tar.gz" "$name"
	fi
done

tools/npm-package.sh "$dist" "$version" "$stage/binaries"
cd "$dist"
sha256sum dsh-mcp-* >SHA256SUMS
cat SHA256SUMS
