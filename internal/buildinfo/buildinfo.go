// Package buildinfo says which build this is.
package buildinfo

// Version is set by the linker in a release build.
var Version = "0.1.0-dev"
