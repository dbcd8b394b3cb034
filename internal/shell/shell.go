// Package shell writes command lines for a person to paste, in which text from
// configs, servers and agents stays one argument.
package shell

import (
	"fmt"
	"runtime"
	"strings"
	"unicode"
)

// Program is the command that hints name.
const Program = "dsh-mcp"

// Hint is a dsh-mcp command line with the given arguments.
func Hint(args ...string) string { return Join(append([]string{Program}, args...)...) }

// Join quotes words for this system's usual shell: PowerShell on Windows and a
// POSIX shell elsewhere.
func Join(words ...string) string {
	if runtime.GOOS == "windows" {
		return join(words, plainInPowerShell, quotePowerShell)
	}
	return join(words, isPlain, quotePOSIX)
}

func join(words []string, bare func(string) bool, quote func(string) string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if !bare(word) {
			quoted[i] = quote(word)
		}
	}
	return strings.Join(quoted, " ")
}

const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:"

func isPlain(word string) bool { return word != "" && strings.Trim(word, plain) == "" }

// PowerShell splits -a.b and -a:b in two, and keeps -- from a script such as npm's launcher.
func plainInPowerShell(word string) bool {
	return isPlain(word) && word != "--" && (word[0] != '-' || !strings.ContainsAny(word, ".:"))
}

func hidden(r rune) bool { return !unicode.IsPrint(r) }

func quotePOSIX(word string) string {
	if !strings.ContainsFunc(word, hidden) {
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	var out strings.Builder
	for _, b := range []byte(word) {
		if strings.IndexByte(plain, b) >= 0 {
			out.WriteByte(b)
		} else {
			fmt.Fprintf(&out, `\%03o`, b)
		}
	}
	return "$'" + out.String() + "'"
}

func quotePowerShell(word string) string {
	var out strings.Builder
	for _, r := range word {
		switch {
		case hidden(r):
			fmt.Fprintf(&out, "'+[char]::ConvertFromUtf32(%d)+'", r)
		case strings.ContainsRune("'‘’‚‛", r): // PowerShell ends a string at any of these
			out.WriteString(string(r) + string(r))
		default:
			out.WriteRune(r)
		}
	}
	if strings.ContainsFunc(word, hidden) {
		return "('" + out.String() + "')"
	}
	return "'" + out.String() + "'"
}
