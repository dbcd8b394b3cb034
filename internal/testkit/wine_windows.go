package testkit

import (
	"testing"

	"golang.org/x/sys/windows"
)

// SkipUnderWine skips a test of something that Wine does differently from Windows.
func SkipUnderWine(t testing.TB, reason string) {
	t.Helper()
	if windows.NewLazySystemDLL("ntdll.dll").NewProc("wine_get_version").Find() == nil {
		t.Skip(reason)
	}
}
