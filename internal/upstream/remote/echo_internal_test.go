package remote

import (
	"strings"
	"testing"
)

func TestTokenIsMaskedInFailuresAlone(t *testing.T) {
	c := newClient(Config{})
	c.lastToken.Store(new("t0ken/abc"))
	for message, masked := range map[string]bool{
		`{"jsonrpc":"2.0","id":1,"error":{"code":1,"message":"bad t0ken\/abc"}}`:                                true,
		`{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"bad t0ken/abc"}],"isError":true}}`: true,
		`{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"t0ken/abc"}]}}`:                    false,
	} {
		if got := string(c.maskToken([]byte(message))); strings.Contains(got, "t0ken") == masked || !masked && got != message {
			t.Errorf("%s became %s", message, got)
		}
	}
}
