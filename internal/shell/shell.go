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
	quote := quotePOSIX
	if runtime.GOOS == "windows" {
		quote = quotePowerShell
	}
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if word == "" || strings.Trim(word, plain) != "" {
			quoted[i] = quote(word)
		}
	}
	return strings.Join(quoted, " ")
}

const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:"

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
