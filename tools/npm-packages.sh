#!/bin/sh
# Installs a folder's npm packages, unless those of its lock file are there already.
# Usage: npm-packages.sh DIR
set -eu

cd "$1"
cmp -s package-lock.json node_modules/.installed && exit 0
if ! command -v npm >/dev/null; then
	echo "$0: install Node.js 20 or later, with npm" >&2
	exit 1
fi
npm ci --loglevel=error
cp package-lock.json node_modules/.installed
