#!/bin/sh
# Runs a command in a network namespace that has only loopback, for programs that
# call out or listen on every interface.
set -eu

if ! command -v unshare >/dev/null; then
	echo "$0: network namespaces need Linux, with unshare and ip" >&2
	exit 1
fi
[ "$(id -u)" = 0 ] || as_root=--map-root-user
# shellcheck disable=SC2016 # the inner shell expands these
exec unshare ${as_root:-} --net sh -c 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"' sh "$@"
