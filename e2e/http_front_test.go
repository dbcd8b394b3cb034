package e2e

import (
	"bufio"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"

	"dsh-mcp/internal/testkit"
	"dsh-mcp/internal/testkit/fake"
)

func TestHTTPEndpointKeepsStrangersOut(t *testing.T) {
	t.Parallel()
	g := serveOnHTTP(t, testkit.New(t))
	c := g.connect(t, "", "{}")
	ping := fake.Request("1", "ping", "")
	for _, try := range []struct {
		method, header, value string
		want                  int
	}{
		{"POST", "Origin", strings.TrimSuffix(g.url, "/mcp"), 200},
		{"POST", "Authorization", "", 401},
		{"POST", "Authorization", "Bearer wrong", 401},
		{"POST", "Origin", "https://site.test", 403},
		{"POST", "Origin", "http://127.0.0.1:1", 403},
		{"POST", "Origin", "null", 403},
		{"POST", "Host", "site.test", 403},
		{"POST", "Content-Type", "text/plain", 415},
		{"POST", "Mcp-Protocol-Version", "1999-01-01", 400},
		{"POST", "Mcp-Session-Id", "", 400},
		{"POST", "Mcp-Session-Id", "unknown", 404},
		{"GET", "Mcp-Session-Id", "unknown", 404},
		{"GET", "Mcp-Session-Id", "", 405},
		{"DELETE", "Accept", "*/*", 200},
		{"POST", "Accept", "*/*", 404},
	} {
		if got := c.do(try.method, ping, try.header, try.value).StatusCode; got != try.want {
			t.Errorf("%+v: got %d", try, got)
		}
	}
	c.url = strings.TrimSuffix(g.url, "mcp") + "health"
	if got := c.do("GET", "", "Authorization", "").StatusCode; got != http.StatusOK {
		t.Errorf("health: got %d", got)
	}
}

func TestHTTPTokenIsMadeOrWaivedOnlyOnLoopback(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	if got := s.Run("serve", "--http", "0.0.0.0:0", "--no-auth"); got.Code != 2 || !strings.Contains(got.Stderr, "loopback") {
		t.Errorf("got %+v", got)
	}
	s.Setenv("DSH_MCP_HTTP_TOKEN", "")
	g := serveOnHTTP(t, s)
	c, hello := &httpClient{t: t, url: g.url}, fake.Request("0", "initialize", "")
	if got := c.do("POST", hello, "Authorization", "Bearer ").StatusCode; got != http.StatusUnauthorized {
		t.Errorf("with no token: got %d", got)
	}
	if got := c.do("POST", hello, "Authorization", g.says(t, "Authorization: ")).StatusCode; got != http.StatusOK {
		t.Errorf("with the printed token: got %d", got)
	}
}

func TestHTTPClientsSeeTheirOwnProjects(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	other := s.In(s.Dir + "/other")
	other.Write(".git/HEAD", "")
	shared := s.Fake(fake.Script{Tools: fakeTools("a")})
	s.MustRun(append([]string{"add", "shared", "--scope", "user", "--allow", "all", "--"}, shared.Command...)...)
	s.Add("mine", "all", s.BenchServer()...)
	other.Add("theirs", "all", s.BenchServer()...)
	shared.Forget()

	g := serveOnHTTP(t, s)
	first, second := g.connect(t, "", "{}"), g.connect(t, "?project="+url.QueryEscape(other.Project), "{}")
	testkit.Contains(t, first.ask("tools/list", ""), "mine__echo", "shared__a")
	testkit.Lacks(t, first.ask("tools/list", ""), "theirs")
	testkit.Contains(t, second.ask("tools/call", callParams("theirs__echo", `{"text":"ran"}`)), `"text":"ran"`)
	testkit.Contains(t, second.ask("tools/call", callParams("mine__echo", "{}")), "unknown-connector")
	for _, c := range []*httpClient{first, second} {
		testkit.Lacks(t, c.ask("tools/call", callParams("shared__a", "{}")), "isError")
	}
	if pids := shared.PIDs(); len(pids) != 1 {
		t.Errorf("the user's server was started %d times", len(pids))
	}
	if got := (&httpClient{t: t, url: g.url}).do("POST", fake.Request("0", "initialize", ""), "Dsh-Mcp-Project", "relative").StatusCode; got != http.StatusBadRequest {
		t.Errorf("a project that is no folder: got %d", got)
	}
}

func TestFiftyClientsOfOneServerGetOnlyTheirOwn(t *testing.T) {
	t.Parallel()
	const clients = 50
	s, f := allowedFake(t, fake.Script{Tools: fakeTools("work"), On: fakeSteps{
		"tools/call work": {fake.Progress(1), fake.Hold("all in"), fake.Progress(2), fake.Answer()},
	}}, nil)
	g := serveOnHTTP(t, s)

	var started, finished sync.WaitGroup
	for i := range clients {
		c, mark, cancels := g.connect(t, "", "{}"), fmt.Sprintf("client-%d.", i), i%5 == 0
		started.Add(1)
		finished.Go(func() {
			ready := sync.OnceFunc(started.Done)
			defer ready()
			events := bufio.NewReader(c.do("POST", fake.Request("7", "tools/call", `{"name":"fake__work","arguments":{"who":"`+mark+`"},"_meta":{"progressToken":"same"}}`)).Body)
			var got []string
			for m, ok := nextMessage(t, events); ok; m, ok = nextMessage(t, events) {
				got = append(got, m.Method+string(m.ID))
				testkit.Contains(t, m.Line, mark)
				if m.Method != "" {
					testkit.Contains(t, m.Line, `"progressToken":"same"`)
				}
				if cancels {
					c.post(fake.Notification("notifications/cancelled", `{"requestId":7}`))
				}
				ready()
			}
			want := "[notifications/progress notifications/progress 7]"
			if cancels {
				want = "[notifications/progress]"
			}
			if fmt.Sprint(got) != want {
				t.Errorf("%s got %v", mark, got)
			}
		})
	}
	started.Wait()
	f.Await("notifications/cancelled", clients/5)
	f.Release("all in")
	finished.Wait()
	if pids, cancelled := f.PIDs(), f.Received("notifications/cancelled"); len(pids) != 1 || len(cancelled) != clients/5 {
		t.Errorf("%d processes heard of %d cancellations", len(pids), len(cancelled))
	}
}

func TestQuestionGoesOnlyToTheClientThatCausedIt(t *testing.T) {
	t.Parallel()
	question := fake.Request(`"q"`, "elicitation/create", `{"message":"dsh-mcp: allow?","requestedSchema":{"type":"object"}}`)
	s, f := allowedFake(t, fake.Script{Tools: fakeTools("ask", "wait"), On: fakeSteps{
		"tools/call ask":  {fake.Say(question), fake.Hold("answered"), fake.Answer()},
		"tools/call wait": {fake.Progress(1), fake.Hold("end"), fake.Answer()},
	}}, nil)
	g := serveOnHTTP(t, s)
	asker, other := g.connect(t, "", `{"elicitation":{}}`), g.connect(t, "", `{"elicitation":{}}`)

	events := bufio.NewReader(asker.do("POST", fake.Request("1", "tools/call", callParams("fake__ask", "{}"))).Body)
	asked, _ := nextMessage(t, events)
	testkit.Contains(t, asked.Line, `The server \"fake\" asks: `)
	answer := `{"jsonrpc":"2.0","id":` + string(asked.ID) + `,"result":{"action":"%s"}}`
	other.post(fmt.Sprintf(answer, "accept"))
	asker.post(fmt.Sprintf(answer, "decline"))
	testkit.Contains(t, f.Await("", 1)[0].Line, `"id":"q"`, "decline")
	f.Release("answered")
	nextMessage(t, events)

	// With two clients' calls in flight, nothing says whose question it is.
	waiting := other.do("POST", fake.Request("1", "tools/call", `{"name":"fake__wait","_meta":{"progressToken":1}}`))
	if got := asker.post(fake.Request("2", "tools/call", callParams("fake__ask", "{}"))); len(got) != 1 {
		t.Errorf("the asker got %v", got)
	}
	testkit.Contains(t, f.Await("", 2)[1].Line, "share: session")
	f.Release("end")
	testkit.Lacks(t, fmt.Sprint(messagesOf(t, waiting)), "elicitation")
}

func TestNobodyIsAskedToApproveOverHTTP(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	s.Add("notes", "all", s.BenchServer()...)
	got := serveOnHTTP(t, s).connect(t, "", `{"elicitation":{}}`).post(fake.Request("1", "tools/call", callParams("notes__wipe", "{}")))
	if len(got) != 1 || !strings.Contains(got[0].Line, "needs_review") {
		t.Errorf("got %v", got)
	}
}

func TestClientThatStopsReadingStallsNobody(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	s.Add("notes", "all", s.BenchServer()...)
	g := serveOnHTTP(t, s)
	unread := g.connect(t, "", "{}").do("POST", fake.Request("1", "tools/call", callParams("notes__blob", `{"bytes":30000000}`)))
	defer unread.Body.Close()
	testkit.Contains(t, g.connect(t, "", "{}").ask("tools/call", callParams("notes__echo", `{"text":"served"}`)), "served")
}

func TestStoppingLetsCallsFinish(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a test cannot send Ctrl-C there")
	}
	t.Parallel()
	s, f := allowedFake(t, fake.Script{Tools: fakeTools("work"), On: fakeSteps{"tools/call work": {fake.Progress(1), fake.Hold("stop"), fake.Answer()}}}, nil)
	g := serveOnHTTP(t, s)
	c := g.connect(t, "", "{}")
	standalone := c.do("GET", "")
	call := c.do("POST", fake.Request("1", "tools/call", `{"name":"fake__work","arguments":{"mark":"finished"},"_meta":{"progressToken":1}}`))
	testkit.Check(t, g.process.Process.Signal(os.Interrupt))
	messagesOf(t, standalone) // its end shows that the gateway is stopping
	f.Release("stop")
	if got := messagesOf(t, call); len(got) != 2 || !strings.Contains(string(got[1].Result), "finished") {
		t.Errorf("got %v", got)
	}
	testkit.Check(t, g.process.Wait())
	if testkit.Running(f.PIDs()[0]) {
		t.Error("the server outlived the gateway")
	}
}
