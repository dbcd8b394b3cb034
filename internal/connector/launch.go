package connector

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
)

// Launch is everything needed to open one connection. It holds credentials.
type Launch struct {
	Key        Key
	Definition Definition // expanded and valid; Cwd is absolute for stdio
	Environ    []string   // a child's whole environment
	Root       string     // the root to offer the server; empty for none
	Secrets    []string   // the values that references brought in
}

// ID is equal for launches that can share a connection.
func (l *Launch) ID() string {
	return Digest(append([]string{l.Key.Digest(), l.Definition.Identity(), string(l.Definition.Transport), l.Root}, l.Environ...)...)
}

// shortestSecret keeps values such as "1" and "true" from being masked wherever
// they occur.
const shortestSecret = 6

// Scrubber masks the launch's values in text that a server or a library wrote.
// Any value may be a credential, whatever its name, and servers echo pieces of
// them, so the pieces are masked as well.
func (l *Launch) Scrubber() *strings.Replacer {
	values := slices.Clone(l.Secrets)
	l.Definition.MapStrings(func(field, _, value string) string {
		if field == "url" {
			values = append(values, beyondOrigin(value)...)
		} else if field != "command" && field != "cwd" {
			values = append(values, value)
		}
		return value
	})
	var secrets []string
	for _, value := range values {
		for _, piece := range append(strings.FieldsFunc(value, isSeparator), value) {
			isFlag := strings.HasPrefix(piece, "--") && strings.Trim(piece, "abcdefghijklmnopqrstuvwxyz-") == ""
			if len(piece) < shortestSecret || isFlag {
				continue
			}
			secrets = append(secrets, piece, url.QueryEscape(piece))
			if decoded, err := url.QueryUnescape(piece); err == nil {
				secrets = append(secrets, decoded)
			}
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	var replacements []string
	for _, secret := range slices.Compact(secrets) {
		replacements = append(replacements, secret, Mask)
	}
	return strings.NewReplacer(replacements...)
}

// beyondOrigin returns the parts of an address that the public view hides, with
// its user and password also in the form in which they are sent.
func beyondOrigin(address string) []string {
	u, err := url.Parse(address)
	if err != nil {
		return []string{address}
	}
	_, rest, _ := strings.Cut(address, u.Host)
	if u.User == nil {
		return []string{rest}
	}
	password, _ := u.User.Password()
	return []string{rest, u.User.String(), password, base64.StdEncoding.EncodeToString([]byte(u.User.Username() + ":" + password))}
}

func isSeparator(r rune) bool { return strings.ContainsRune(" \t\r\n=:/\\?&#@,;\"'{}[]", r) }
