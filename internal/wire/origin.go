package wire

import (
	"net"
	"net/http"
	"net/url"
	"strings"
)

// IsLoopback reports whether host, with or without a port, names this machine.
func IsLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return strings.EqualFold(name, "localhost") || net.ParseIP(name).IsLoopback()
}

// SameOrigin reports whether a request comes from no web page, or from one that
// we served. With a check of Host, it keeps other sites' pages out.
func SameOrigin(r *http.Request) bool {
	origins := r.Header["Origin"]
	if len(origins) == 0 {
		return true
	}
	u, err := url.Parse(origins[0])
	return err == nil && len(origins) == 1 && (u.Scheme == "http" || u.Scheme == "https") && strings.EqualFold(u.Host, r.Host)
}
