package e2e

import (
	"testing"

	"dsh-mcp/internal/testkit"
	"dsh-mcp/internal/testkit/fake"
)

func TestToolErrorLosesItsCredentialsAndKeepsItsMeaning(t *testing.T) {
	t.Parallel()
	const advice = "use a path in /srv/project2024reports, in production"
	s, _ := allowedFake(t, fake.Script{Tools: fakeTools("work"), On: fakeSteps{
		"tools/call work": {fake.Result(`{"content":[{"type":"text","text":"bad key ` + fakeSecret + `; ` + advice + `"}],"isError":true,"n":9007199254740993}`)},
	}}, entryFields{"env": entryFields{"AUTH": "Bearer " + fakeSecret, "DATA": "/srv/project2024reports", "STAGE": "production"}})
	c := s.Serve()
	for tool, arguments := range bothPaths("work", "{}") {
		result := c.Call(tool, arguments)
		testkit.Lacks(t, result.Raw, fakeSecret)
		testkit.Contains(t, result.Raw, advice, `"isError":true,"n":9007199254740993`)
	}
}

func TestInheritedSecretsAreMaskedInStderr(t *testing.T) {
	t.Parallel()
	const proxyPassword = "correct-horse"
	s, _ := allowedFake(t, fake.Script{OnStart: []fake.Step{fake.Complain("refused "+fakeSecret+" and "+proxyPassword+"\n", 1), fake.Exit(1)}}, nil)
	s.MustRun("config", "set", "inheritEnv", "SERVICE_TOKEN")
	s.Setenv("SERVICE_TOKEN", fakeSecret)
	s.Setenv("HTTPS_PROXY", "http://me:"+proxyPassword+"@127.0.0.1:1")
	reason := s.Serve().MustStop("fake__work", "", "connector-unavailable").Reason
	testkit.Contains(t, reason, "refused")
	testkit.Lacks(t, reason, fakeSecret, proxyPassword)
}
