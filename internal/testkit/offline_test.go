//go:build e2e

package testkit_test

import (
	"net"
	"testing"

	"dsh-mcp/internal/testkit"
)

func TestOfflineHasOnlyLoopback(t *testing.T) {
	testkit.Offline(t, func(t *testing.T) {
		addresses, err := net.InterfaceAddrs()
		testkit.Check(t, err)
		if len(addresses) == 0 {
			t.Error("loopback is down")
		}
		for _, address := range addresses {
			if !address.(*net.IPNet).IP.IsLoopback() {
				t.Errorf("the namespace has the address %s", address)
			}
		}
		s := testkit.New(t)
		s.UseNode()
		testkit.Contains(t, s.MustExec(s.Command("sh", "-c", "node --version")).Stdout, "v22.")
	})
}
