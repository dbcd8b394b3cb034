#!/bin/sh
# Installs the Debian packages whose programs are missing.
# Usage: system-packages.sh PROGRAM=PACKAGE...
set -eu

PATH=$PATH:/usr/sbin:/sbin
missing=
for pair; do
	command -v "${pair%=*}" >/dev/null || missing="$missing ${pair#*=}"
done
[ -n "$missing" ] || exit 0

[ "$(id -u)" = 0 ] || sudo="sudo -n"
if ! command -v apt-get >/dev/null || ! ${sudo:-} true 2>/dev/null; then
	cat >&2 <<END
These packages are missing, and cannot be installed from here:$missing
On Debian, run: sudo apt-get install$missing
On another Linux, install their equivalents. On any system, "go test ./..."
runs the tests that need only Go.
END
	exit 1
fi
${sudo:-} apt-get update -qq
# shellcheck disable=SC2086 # one word for each package
${sudo:-} env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing
