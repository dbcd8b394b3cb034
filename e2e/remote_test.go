//go:build e2e

package e2e

import (
	"net"
	"testing"

	"dsh-mcp/internal/testkit"
)

// The server listens on every interface, hence Offline, where any port is free.
func TestRemoteServerOfTheTypeScriptSDK(t *testing.T) {
	testkit.Offline(t, func(t *testing.T) {
		for _, c := range []struct{ mode, port, path string }{{"streamableHttp", "3001", "/mcp"}, {"sse", "3002", "/sse"}} {
			t.Run(c.mode, func(t *testing.T) {
				s := testkit.New(t)
				s.Setenv("PORT", c.port)
				address := "127.0.0.1:" + c.port
				start := func() (stop func()) {
					command := testkit.NPMCommand(t, "mcp-server-everything", c.mode)
					server := s.Command(command[0], command[1:]...)
					testkit.Check(t, server.Start())
					stop = func() { _, _ = server.Process.Kill(), server.Wait() }
					t.Cleanup(stop)
					testkit.Eventually(t, "the server to listen", func() bool {
						conn, err := net.Dial("tcp", address)
						return err == nil && conn.Close() == nil
					})
					return stop
				}
				stop := start()
				s.MustRun("add", "-t", "http", "web", "http://"+address+c.path, "--allow", "all")
				agent := s.Serve()
				testkit.Contains(t, agent.MustCall("web__echo", `{"message":"before"}`), "before")

				stop()
				start()
				testkit.Eventually(t, "a call after the restart", func() bool { return !agent.Call("web__echo", `{"message":"after"}`).IsError })
			})
		}
	})
}
