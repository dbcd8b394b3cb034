//go:build unix

package testkit

import "testing"

// SkipUnderWine skips a test of something that Wine does differently from Windows.
func SkipUnderWine(testing.TB, string) {}
