package e2e

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/testkit"
	"dsh-mcp/internal/testkit/fake"
)

// These tests hold mcp-reg to what users of the TypeScript tool know, and to
// the places where it deliberately differs.

func (n *notebook) reg(status int, args ...string) string {
	n.t.Helper()
	result := n.Exec(n.Command(testkit.McpReg.Path(n.t), args...))
	if result.Code != status {
		n.t.Fatalf("mcp-reg %q: %+v", args, result)
	}
	return result.Stdout + result.Stderr
}

// inherit writes a registry as the TypeScript tool left it, with one ready record.
func (n *notebook) inherit(fields ...any) {
	record := map[string]any{
		"id": "notes", "name": "Notes", "transport": "stdio", "url": "", "command": n.server.Command[0], "args": n.server.Command[1:], "cwd": "",
		"env": map[string]any{}, "headers": map[string]any{}, "authType": "none", "authToken": "", "enabled": true, "pendingConfirmation": false,
		"provenance": "import", "permissionMode": "allowlist", "toolPermissions": map[string]any{}, "trustReadOnlyHint": false,
		"createdAt": 1767323045678, "updatedAt": 1767323099000, "schemaVersion": 1,
	}
	for pair := range slices.Chunk(fields, 2) {
		record[pair[0].(string)] = pair[1]
	}
	n.Write(n.registryFile(), testkit.JSON(n.t, map[string]any{"version": 1, "generation": 7, "connectors": []any{record}}))
}

func TestMcpRegWalkThrough(t *testing.T) {
	t.Parallel()
	n := newNotebook(t)
	n.reg(0, "import", n.Write("servers.json", n.config("enabled", true, "permissionMode", "allow-all", "toolPermissions", map[string]string{"read": "allow"})))
	testkit.Contains(t, n.reg(0, "list"), "notes", "UNCONFIRMED", "review-all")
	testkit.Contains(t, n.reg(1, "call", "notes", "read"), "pending-confirmation")
	n.wantNeverStarted()

	before := n.Read(n.registryFile())
	testkit.Contains(t, n.reg(0, "probe", "notes"), "alive")
	if n.Read(n.registryFile()) != before {
		t.Error("probe wrote the registry")
	}
	n.reg(0, "confirm", "notes")
	n.wantState(connector.Ready, connector.ReviewAll)
	n.reg(0, "mode", "notes", "allowlist")
	n.reg(0, "grant", "notes", "append")
	testkit.Contains(t, n.reg(0, "call", "notes", "append", `{"text":"two  spaces"}`), `{"text":"two  spaces"}`)
	n.wantFates("append", "runs", "read", "no-grant")
	if source := n.view().Source; source != connector.SourceRegistry {
		t.Errorf("it went to %s", source)
	}
}

func TestMcpRegImportCases(t *testing.T) {
	t.Parallel()
	one := func(entry string) string { return `{"mcpServers":{"a":` + entry + `}}` }
	for name, c := range map[string]struct {
		allowlist, document string
		status              int
		says                string // in the refusal, or else in list --reveal --json
	}{
		"plain entry":                 {"", one(`{"command":"srv","args":["-v"]}`), 0, `"state": "unconfirmed"`},
		"args as a string":            {"", `{"mcpServers":{"good":{"command":"srv"},"bad":{"command":"srv","args":"-v x"}}}`, 1, "bad"},
		"a number in args":            {"", one(`{"command":"srv","args":["-p",80]}`), 0, `"80"`},
		"65 args":                     {"", one(`{"command":"srv","args":[` + strings.Repeat(`"x",`, 64) + `"last"]}`), 0, `"last"`},
		"a command line":              {"", one(`{"command":"srv -v"}`), 1, "command"},
		"a path with a space":         {"", one(`{"command":"/my apps/srv","args":["x"]}`), 0, `"command": "/my apps/srv"`},
		"__proto__ in env":            {"", one(`{"command":"srv","env":{"__proto__":"x"}}`), 1, "__proto__"},
		"Constructor as a name":       {"", `{"mcpServers":{"Constructor":{"command":"srv"}}}`, 1, "Constructor"},
		"a dot in a name":             {"", `{"mcpServers":{"a.b":{"command":"srv"}}}`, 0, `"name": "a-b"`},
		"no servers":                  {"", `{"servers":{}}`, 0, `"connectors": []`},
		"empty mcpServers":            {"", `{"mcpServers":{}}`, 0, `"connectors": []`},
		"an array":                    {"", `[]`, 0, `"connectors": []`},
		"a number in env":             {"", one(`{"command":"srv","env":{"PORT":80}}`), 0, `"PORT"`},
		"a dash in an env key":        {"", one(`{"command":"srv","env":{"A-B":"x"}}`), 0, `"A-B"`},
		"sse":                         {"", one(`{"type":"sse","url":"https://a.test/sse"}`), 0, `"transport": "sse"`},
		"url and command":             {"", one(`{"url":"https://a.test/m","command":"srv"}`), 1, "together with command"},
		"plain HTTP":                  {"", one(`{"url":"http://10.1.2.3/m"}`), 1, "http-non-loopback"},
		"plain HTTP in a range":       {"10.0.0.0/8", one(`{"url":"http://10.1.2.3/m"}`), 0, "http://10.1.2.3"},
		"link-local":                  {"169.254.1.1", one(`{"url":"http://169.254.1.1/"}`), 1, "http-plain-forbidden"},
		"under an allowed suffix":     {"*.test", one(`{"url":"http://a.test/"}`), 0, "http://a.test"},
		"far under an allowed suffix": {"*.test", one(`{"url":"http://a.b.test/"}`), 0, "http://a.b.test"},
		"the bare suffix":             {"*.test", one(`{"url":"http://test/"}`), 1, "http-non-loopback"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newNotebook(t)
			if c.allowlist != "" {
				n.reg(0, "config", "set", "plainHttpAllowlist", c.allowlist)
			}
			said := n.reg(c.status, "import", n.Write("servers.json", c.document))
			if listed := n.reg(0, "list", "--reveal", "--json"); c.status == 0 {
				testkit.Contains(t, listed, c.says)
			} else {
				testkit.Contains(t, said, c.says)
				testkit.Lacks(t, listed, `"name"`)
			}
		})
	}
}

func TestInheritedPlainHTTPRecordSendsNothing(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer proxy.Close()
	n := newNotebook(t)
	n.Setenv("HTTP_PROXY", proxy.URL) // where any traffic would arrive
	n.inherit("transport", "streamable-http", "url", "http://a.test/", "command", "", "args", []string{})
	testkit.Contains(t, n.reg(1, "probe", "notes"), "http-plain-not-allowed")
	if requests.Load() > 0 {
		t.Error("a request was sent")
	}
}

func TestMcpRegReplacesOnlyWhenToldAndDropsGrants(t *testing.T) {
	t.Parallel()
	n := newNotebook(t)
	n.inherit("toolPermissions", map[string]string{"append": "allow"})
	changed := n.config("env", map[string]string{"OTHER": "1"})
	testkit.Contains(t, n.reg(0, "import", changed), "skipped", "--overwrite")
	n.wantState(connector.Ready, connector.Allowlist)
	testkit.Contains(t, n.reg(1, "add", `{"id":"notes","command":"srv"}`), "already exists")
	n.reg(0, "import", changed, "--overwrite")
	n.wantState(connector.Unconfirmed, connector.ReviewAll)
	n.reg(0, "confirm", "notes")
	testkit.Contains(t, n.Read(n.registryFile()), "1767323045678")
	if grants := n.view().Grants; len(grants) > 0 {
		t.Errorf("it kept %q", grants)
	}
}

func TestInheritedRecordsKeepTheirMeaning(t *testing.T) {
	t.Parallel()
	type permissions = map[string]string
	for name, c := range map[string]struct {
		mode  string
		tools permissions
		trust bool
		fates []string
	}{
		"granted under review-all":  {"review-all", permissions{"append": "allow"}, false, []string{"append", "review-all"}},
		"granted and not":           {"allowlist", permissions{"append": "allow"}, false, []string{"append", "runs", "read", "no-grant"}},
		"granted and destructive":   {"allowlist", permissions{"erase": "allow"}, false, []string{"erase", "destructive", "erase", "destructive"}},
		"trusted":                   {"allowlist", permissions{}, true, []string{"read", "runs", "append", "no-grant"}},
		"trusted and marked":        {"allowlist", permissions{"read": "review"}, true, []string{"read", "marked-review"}},
		"allow-all":                 {"allow-all", permissions{"read": "review"}, false, []string{"append", "runs", "erase", "destructive", "read", "marked-review"}},
		"a miscased mode":           {"Allowlist", permissions{"append": "allow"}, false, []string{"append", "review-all"}},
		"a miscased permission":     {"allowlist", permissions{"append": "Allow"}, false, []string{"append", "no-grant"}},
		"a stored star":             {"allowlist", permissions{"*": "allow"}, false, []string{"append", "no-grant"}},
		"twice, once destructively": {"allowlist", permissions{"twin": "allow"}, false, []string{"twin", "destructive"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newNotebook(t)
			n.offer(notebookTools(fake.HintedTool("twin", `{"destructiveHint":true}`), fake.Tool("twin"))...)
			n.inherit("permissionMode", c.mode, "toolPermissions", c.tools, "trustReadOnlyHint", c.trust)
			before := n.Read(n.registryFile())
			n.wantFates(c.fates...)
			n.wantCalls(strings.Count(strings.Join(c.fates, " "), "runs"))
			if n.Read(n.registryFile()) != before {
				t.Error("serve wrote the registry")
			}
		})
	}
}

func TestInheritedRecordMeetsTheSwitchesAndGetsPins(t *testing.T) {
	t.Parallel()
	n := newNotebook(t)
	n.inherit("permissionMode", "allow-all")
	n.offer(notebookTools(fake.Tool("second"))...)
	n.wantFates("second", "runs")
	n.reg(0, "grant", "notes", "append")
	n.offer(notebookTools(fake.Tool("third"))...)
	n.wantFates("third", "tool-changed")

	testkit.Contains(t, n.reg(0, "call", "notes", "erase", "--json"), `"executed"`)
	n.reg(0, "config", "set", "enabled", "false")
	n.wantFates("append", "registry-disabled")
	n.reg(0, "config", "set", "enabled", "true")
	n.reg(0, "disable", "notes")
	testkit.Contains(t, n.reg(1, "call", "notes", "erase"), "connector-disabled")
	n.wantCalls(2)
}

func TestBridgeShakesHandsOnceAndPassesToolErrorsThrough(t *testing.T) {
	t.Parallel()
	const failure = `{"content":[{"type":"text","text":"no room"}],"isError":true}`
	n := newNotebook(t)
	n.server.Rescript(fake.Script{Tools: notebookTools(), On: map[string][]fake.Step{"tools/call append": {fake.Result(failure)}}})
	n.inherit("permissionMode", "allow-all")
	agent := n.Serve()
	testkit.Contains(t, agent.MustCall("mcp_bridge_list_tools", `{"connector":"notes"}`), `"inputSchema"`)
	agent.MustCall("mcp_bridge_call", bridgedNotes(t, "read"))
	if got := agent.Call("mcp_bridge_call", bridgedNotes(t, "append")).Raw; got != failure {
		t.Errorf("got %s", got)
	}
	if pids, handshakes := n.server.PIDs(), n.server.Received("initialize"); len(pids) != 1 || len(handshakes) != 1 {
		t.Errorf("processes %v, handshakes %s", pids, handshakes)
	}
}

func TestInheritedRecordsShowOnlyThePublicView(t *testing.T) {
	t.Parallel()
	n := newNotebook(t)
	n.inherit("enabled", false, "transport", "streamable-http", "url", "https://user:hunter2@h.test:8443/m?k=hunter2", "command", "", "args", []string{},
		"authType", "bearer", "authToken", "hunter2", "headers", map[string]string{"X-Key": "hunter2"})
	status, exported := n.Serve().MustCall("mcp_registry_status", ""), n.reg(0, "export")
	testkit.Contains(t, status, `"target":"https://h.test:8443"`)
	testkit.Contains(t, exported, `"X-Key": "********"`)
	testkit.Lacks(t, status+exported, "hunter2")

	n.inherit("enabled", false, "command", `C:\bin\srv.exe`, "env", map[string]string{"K": "hunter2", "E": ""})
	testkit.Contains(t, n.Serve().MustCall("mcp_registry_status", ""), `"target":"srv.exe"`)
	testkit.Contains(t, n.reg(0, "export"), `"K": "********"`, `"E": ""`)
}
