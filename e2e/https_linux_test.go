package e2e

import (
	"encoding/pem"
	"log/slog"
	"net/http/httptest"
	"testing"

	"dsh-mcp/internal/testkit"
)

func TestHTTPSNeedsATrustedCertificate(t *testing.T) {
	t.Parallel()
	server := httptest.NewUnstartedServer(helloHandler())
	server.EnableHTTP2, server.Config.ErrorLog = true, slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	server.StartTLS()
	defer server.Close()
	s := testkit.New(t)
	s.MustRun("add", "-t", "http", "web", server.URL+"/private-path")
	refused := s.Run("call", "web", "hello").Stderr
	testkit.Contains(t, refused, server.URL, "certificate")
	testkit.Lacks(t, refused, "private-path")

	s.Setenv("SSL_CERT_FILE", s.Write("root.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))))
	testkit.Contains(t, s.MustRun("call", "web", "hello").Stdout, "welcome")
}
