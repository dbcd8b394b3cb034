package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"dsh-mcp/internal/testkit"
	"dsh-mcp/internal/testkit/fake"
)

const gatewayToken = "a-token-for-tests"

// httpGateway is a running "serve --http".
type httpGateway struct {
	url     string
	process *exec.Cmd
	said    *bufio.Reader
}

func serveOnHTTP(t *testing.T, s *testkit.Sandbox, flags ...string) *httpGateway {
	t.Helper()
	cmd := s.Command(testkit.DshMCP.Path(t), append([]string{"serve", "--http", "127.0.0.1:0"}, flags...)...)
	cmd.Env = append([]string{"DSH_MCP_HTTP_TOKEN=" + gatewayToken}, cmd.Env...)
	stderr, err := cmd.StderrPipe()
	testkit.Check(t, err)
	testkit.Check(t, cmd.Start())
	t.Cleanup(func() {
		if cmd.Process.Signal(os.Interrupt) != nil {
			_ = cmd.Process.Kill()
		}
		_ = cmd.Wait()
	})
	g := &httpGateway{process: cmd, said: bufio.NewReader(stderr)}
	g.url = g.says(t, "Serving ")
	return g
}

func (g *httpGateway) says(t *testing.T, prefix string) string {
	t.Helper()
	line, _ := g.said.ReadString('\n')
	rest, ok := strings.CutPrefix(strings.TrimSpace(line), prefix)
	if !ok {
		t.Fatalf("the gateway said %q", line)
	}
	return rest
}

// httpClient is a raw client of the legacy era.
type httpClient struct {
	t       *testing.T
	url     string
	session string
}

func (g *httpGateway) connect(t *testing.T, query, capabilities string) *httpClient {
	t.Helper()
	c := &httpClient{t: t, url: g.url + query}
	response := c.do("POST", fake.Request("0", "initialize", `{"protocolVersion":"2025-11-25","capabilities":`+capabilities+`}`))
	if c.session = response.Header.Get("Mcp-Session-Id"); c.session == "" {
		t.Fatalf("initialize: %s %v", response.Status, messagesOf(t, response))
	}
	messagesOf(t, response)
	c.post(fake.Notification("notifications/initialized", ""))
	return c
}

// do sends a request. headers are names and values in turn.
func (c *httpClient) do(method, body string, headers ...string) *http.Response {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.url, strings.NewReader(body))
	testkit.Check(c.t, err)
	request.Header = http.Header{
		"Authorization": {"Bearer " + gatewayToken}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
	}
	if c.session != "" {
		request.Header.Set("Mcp-Session-Id", c.session)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := (&http.Client{Timeout: testkit.Patience}).Do(request)
	testkit.Check(c.t, err)
	c.t.Cleanup(func() { response.Body.Close() })
	return response
}

func (c *httpClient) post(body string) []testkit.Message {
	c.t.Helper()
	return messagesOf(c.t, c.do("POST", body))
}

// ask returns the line of the response to one request.
func (c *httpClient) ask(method, params string) string {
	c.t.Helper()
	messages := c.post(fake.Request("1", method, params))
	return messages[len(messages)-1].Line
}

func callParams(tool, arguments string) string {
	return fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments)
}

func messagesOf(t *testing.T, response *http.Response) (messages []testkit.Message) {
	t.Helper()
	defer response.Body.Close()
	for lines := bufio.NewReader(response.Body); ; {
		m, ok := nextMessage(t, lines)
		if !ok {
			return messages
		}
		messages = append(messages, m)
	}
}

// nextMessage reads on in a JSON body or an event stream.
func nextMessage(t *testing.T, lines *bufio.Reader) (testkit.Message, bool) {
	t.Helper()
	for {
		line, err := lines.ReadString('\n')
		if line = strings.TrimSpace(strings.TrimPrefix(line, "data: ")); strings.HasPrefix(line, "{") {
			m, err := fake.Parse([]byte(line))
			testkit.Check(t, err)
			return m, true
		} else if err == io.EOF {
			return testkit.Message{}, false
		}
		testkit.Check(t, err)
	}
}
