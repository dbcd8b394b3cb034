package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"dsh-mcp/internal/testkit"
	"dsh-mcp/internal/testkit/fake"
)

// awkwardJSON holds what a typed round trip would round, drop, respell or sort.
const awkwardJSON = `{"z":9007199254740993,"a":[1.0,1e400,-0,123456789012345678901234567890],"m":"\u00e9\/<é>","":null}`

// bothPaths returns a direct and a bridged call of the fake's tool.
func bothPaths(tool, arguments string) map[string]string {
	return map[string]string{
		"fake__" + tool:   arguments,
		"mcp_bridge_call": `{"connector":"fake","tool":"` + tool + `","arguments":` + arguments + `}`,
	}
}

func TestLargeMessagesPassAndOversizedOnesFailAlone(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	s.Add("bench", "read-only", s.BenchServer()...)
	c := s.Serve()
	text := strings.Repeat("long ", 1<<20)
	if got := c.MustCall("bench__echo", `{"text":"`+text+`"}`); got != text {
		t.Errorf("%d bytes came back as %d", len(text), len(got))
	}

	pid := c.MustCall("bench__pid", "")
	const tooLarge = 64<<20 + 1
	testkit.Contains(t, failureOf(t, c, c.BeginCall("bench__blob", fmt.Sprintf(`{"bytes":%d}`, tooLarge))), "64 MiB")
	testkit.Contains(t, failureOf(t, c, c.BeginCall("bench__echo", `{"text":"`+strings.Repeat("x", tooLarge)+`"}`)), "64 MiB")
	if after := c.MustCall("bench__pid", ""); after != pid {
		t.Errorf("the server was restarted: %s, then %s", pid, after)
	}
}

func TestArgumentsAndIDsArriveUnchanged(t *testing.T) {
	t.Parallel()
	c, f := servedFake(t, fake.Script{Tools: fakeTools("work")})
	for tool, arguments := range bothPaths("work", awkwardJSON) {
		f.Forget()
		c.MustCall(tool, arguments)
		testkit.Contains(t, f.Received("tools/call")[0].Line, `"arguments":`+awkwardJSON)
	}
	for _, id := range []string{`9007199254740993`, `"a \"quoted\" id"`, `0`, `-1`, `""`} {
		f.Forget()
		c.Send(fake.Request(id, "tools/call", `{"name":"fake__work","future":`+awkwardJSON+`,"_meta":{"example.com/trace":1.50}}`))
		if result := c.Result(id); result.IsError {
			t.Fatal(result.Raw)
		}
		testkit.Contains(t, f.Received("tools/call")[0].Line, `"future":`+awkwardJSON, `"example.com/trace":1.50`)
	}
}

func TestDefinitionsArriveUnchanged(t *testing.T) {
	t.Parallel()
	const rest = `"inputSchema":{"properties":{"z":{"$ref":"#/$defs/z"},"a":{"maximum":9007199254740993,"x-odd":true}},` +
		`"type":"object","$defs":{"z":{"oneOf":[{"const":1.0}]}},"definitions":{}},` +
		`"future":{"b":1,"a":2},"annotations":{"futureHint":true},"_meta":{"example.com/n":18446744073709551617}}`
	c, _ := servedFake(t, fake.Script{Tools: []string{`{"name":"work",` + rest}})
	for _, source := range []string{"the cache", "the server"} {
		if !slices.ContainsFunc(c.Tools(), func(tool testkit.Tool) bool { return tool.Raw == `{"name":"fake__work",`+rest }) {
			t.Errorf("from %s: %+v", source, c.Tools())
		}
		c.MustCall("fake__work", "")
	}
}

func TestResultsAndErrorsArriveUnchanged(t *testing.T) {
	t.Parallel()
	const result = `{"structuredContent":` + awkwardJSON + `,"content":[{"type":"image","data":"AAAA","mimeType":"image/png"},` +
		`{"type":"resource","resource":{"uri":"file:///a","blob":"AAAA"}},{"depth":3,"type":"hologram"}],"future":[],"_meta":{"b":1,"a":2}}`
	const failure = `{"message":"no such record","code":-31999,"data":` + awkwardJSON + `}`
	c, _ := servedFake(t, fake.Script{Tools: fakeTools("work", "fail"), On: fakeSteps{
		"tools/call work": {fake.Result(result)},
		"tools/call fail": {fake.Say(`{"error":` + failure + `,"jsonrpc":"2.0","id":{{id}}} `)},
	}})
	for tool, arguments := range bothPaths("work", "{}") {
		if got := c.Call(tool, arguments).Raw; got != result {
			t.Errorf("%s gave %s", tool, got)
		}
	}
	testkit.Contains(t, failureOf(t, c, c.BeginCall("fake__fail", "")), failure)
}

func TestServerRequestsAreAnsweredAtOnce(t *testing.T) {
	t.Parallel()
	c, f := servedFake(t, fake.Script{Tools: fakeTools("work")})
	c.MustCall("fake__work", "")
	testkit.Lacks(t, f.Received("initialize")[0].Line, `"roots"`, `"tasks"`)

	// This client declared no capabilities, so none of these can be passed on.
	methods := []string{"ping", "roots/list", "sampling/createMessage", "elicitation/create", "future/request"}
	for i, method := range methods {
		f.Push(fake.Request(`"`+method+`"`, method, ""))
		response := f.Await("", i+1)[i]
		if string(response.ID) != `"`+method+`"` || (response.Error == nil) != (method == "ping") {
			t.Errorf("%s was answered with %s", method, response)
		}
	}
}

func TestServerRequestMayReuseOurID(t *testing.T) {
	t.Parallel()
	c, f := servedFake(t, fake.Script{Tools: fakeTools("work"), On: fakeSteps{
		"tools/call": {fake.Say(fake.Request("{{id}}", "ping", "")), fake.Hold("pong"), fake.Answer()},
	}})
	call := c.BeginCall("fake__work", `{"n":1}`)
	if pong := f.Await("", 1)[0]; string(pong.ID) != string(f.Received("tools/call")[0].ID) || pong.Error != nil {
		t.Errorf("the ping was answered with %s", pong)
	}
	f.Release("pong")
	testkit.Contains(t, c.Result(call).Text, `{"n":1}`)
}

func TestCancellationReachesTheServerAndALateReplyIsDropped(t *testing.T) {
	t.Parallel()
	c, f := servedFake(t, fake.Script{Tools: fakeTools("work", "hang"), On: fakeSteps{"tools/call hang": {}}})
	c.Send(fake.Request(`"mine"`, "tools/call", `{"name":"fake__hang"}`))
	upstreamID := f.Await("tools/call", 1)[0].ID
	c.Cancel(`"mine"`)
	notice := f.Await("notifications/cancelled", 1)[0]
	if got := testkit.Decode[struct{ RequestID jsontext.Value }](t, notice.Params).RequestID; string(got) != string(upstreamID) {
		t.Errorf("cancelled %s, want %s", got, upstreamID)
	}

	// The ping's answer shows that the gateway has read the line before it.
	f.Push(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":{"content":[]}}`, upstreamID), fake.Request("1", "ping", ""))
	f.Await("", 1)
	c.MustCall("fake__work", "")
	for _, m := range c.Unread() {
		if m.ID != nil {
			t.Errorf("after cancelling: %s", m)
		}
	}
}

func TestProgressReturnsUnderTheCallersToken(t *testing.T) {
	t.Parallel()
	c, f := servedFake(t, fake.Script{Tools: fakeTools("work"), On: fakeSteps{"tools/call": {
		fake.Hold("all"),
		fake.Say(fake.Notification("notifications/progress", `{"progressToken":"nobody's","progress":1}`)),
		fake.Progress(1), fake.Answer(),
	}}})
	// The repeated token stands for two clients that chose the same one.
	tokens := []string{`"same"`, `"same"`, `1`, `9007199254740993`}
	var calls []string
	for i, token := range tokens {
		calls = append(calls, c.Begin("tools/call", fmt.Sprintf(`{"name":"fake__work","arguments":{"call":%d},"_meta":{"progressToken":%s}}`, i, token)))
	}
	type progress struct {
		ProgressToken jsontext.Value
		Meta          struct {
			Call          int
			ProgressToken jsontext.Value
		} `json:"_meta"`
	}
	upstream := map[string]bool{}
	for _, call := range f.Await("tools/call", len(tokens)) {
		upstream[string(testkit.Decode[progress](t, call.Params).Meta.ProgressToken)] = true
	}
	if len(upstream) != len(tokens) {
		t.Errorf("the server cannot tell these apart: %v", upstream)
	}

	f.Release("all")
	for range tokens {
		notice := c.Next("notifications/progress")
		if got := testkit.Decode[progress](t, notice.Params); string(got.ProgressToken) != tokens[got.Meta.Call] {
			t.Errorf("misdelivered: %s", notice)
		}
	}
	for _, id := range calls {
		c.Result(id)
	}
	testkit.Lacks(t, fmt.Sprint(c.Unread()), "notifications/progress")
}

func TestManyCallsAreInFlightAtOnce(t *testing.T) {
	t.Parallel()
	c, f := servedFake(t, fake.Script{Tools: fakeTools("work"), On: fakeSteps{"tools/call": {fake.Hold("all"), fake.Answer()}}})
	calls := map[string]string{}
	for n := range 200 {
		arguments := fmt.Sprintf(`{"n":%d}`, n)
		calls[c.BeginCall("fake__work", arguments)] = arguments
	}
	f.Await("tools/call", len(calls))
	f.Release("all")
	for id, arguments := range calls {
		if got := c.Result(id).Text; got != arguments {
			t.Errorf("%s was answered with %s", arguments, got)
		}
	}
}

func TestOlderServerSurvivesTheDiscoverProbe(t *testing.T) {
	t.Parallel()
	for name, reaction := range map[string][]fake.Step{
		"exits":           {fake.Exit(1)},
		"stays silent":    {},
		"invalid request": {fake.Fail(-32600, "not initialized")},
		"its own code":    {fake.Fail(1, "what?")},
		"empty result":    {fake.Result(`{}`)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := testkit.New(t)
			f := s.Fake(fake.Script{Tools: fakeTools("work"), On: fakeSteps{"server/discover": reaction}})
			s.Add("fake", "all", f.Command...)
			testkit.Contains(t, s.Serve().MustCall("fake__work", `{"n":1}`), `{"n":1}`)
		})
	}
}
