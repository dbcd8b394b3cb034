// Package plugin carries the JavaScript that DSH loads. Its folder is also the
// source of the npm package, which tools/npm-package.sh packs.
package plugin

import _ "embed"

// Protocol numbers the messages between the plugin and its child. An installed
// copy of the plugin may be older than the program.
const Protocol = 1

// Source is the whole plugin.
//
//go:embed plugin.mjs
var Source string
