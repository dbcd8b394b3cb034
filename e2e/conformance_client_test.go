//go:build e2e

package e2e

import (
	"os"
	"testing"

	"go.yaml.in/yaml/v3"

	"dsh-mcp/internal/testkit"
)

// The suite's mock servers listen on every interface, hence Offline.
func TestClientConformance(t *testing.T) {
	testkit.Offline(t, func(t *testing.T) {
		driver := testkit.Program("dsh-mcp/e2e/conformanceclient").Path(t)
		for revision, count := range map[string]int{"2025-11-25": 18, "2026-07-28": 32} {
			t.Run(revision, func(t *testing.T) {
				var required struct{ Client []string }
				listing, err := os.ReadFile(testkit.NPM(t, "@modelcontextprotocol", "conformance", "requirements", revision+".yaml"))
				testkit.Check(t, err)
				testkit.Check(t, yaml.Unmarshal(listing, &required))
				if len(required.Client) != count {
					t.Fatalf("the suite requires %d scenarios, not %d", len(required.Client), count)
				}
				s := testkit.New(t)
				suite := testkit.NPMCommand(t, "conformance", "client", "--command", driver, "--requirements", revision)
				report := s.MustExec(s.Command(suite[0], suite[1:]...))
				for _, scenario := range append(required.Client, "json-schema-2020-12-preservation") {
					testkit.Contains(t, report.Stdout, "✓ "+scenario+": ")
				}
			})
		}
	})
}
