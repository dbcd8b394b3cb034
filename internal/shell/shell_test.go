package shell

import (
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func TestARealShellReadsEachWordBack(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("this quoting is for POSIX shells")
	}
	words := []string{"plain", "", "two words", "it's", "$(echo x)`echo y`", "a;b|c&d", "*", "~", "!x", "读取", "line\nbreak\x1b[2J", "\u202eright"}
	line := Join(words...)
	if strings.ContainsFunc(line, hidden) {
		t.Errorf("hidden characters would reach the terminal: %q", line)
	}
	out, err := exec.CommandContext(t.Context(), "bash", "-c", `printf '%s\0' `+line).Output()
	if got := strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"); err != nil || !slices.Equal(got, words) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestPowerShellGetsNoBareWordThatItWouldAlter(t *testing.T) {
	got := join([]string{"grant", "--scope", "a.b", "--", "-a.b", "-a:b"}, plainInPowerShell, quotePowerShell)
	if want := `grant --scope a.b '--' '-a.b' '-a:b'`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPowerShellQuoting(t *testing.T) {
	for word, want := range map[string]string{
		"$x; y": `'$x; y'`,
		"it's":  `'it''s'`,
		"a’;b":  `'a’’;b'`,
		"a\nb":  `('a'+[char]::ConvertFromUtf32(10)+'b')`,
	} {
		if got := quotePowerShell(word); got != want {
			t.Errorf("%q: got %s, want %s", word, got, want)
		}
	}
}
