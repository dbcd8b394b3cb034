package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"dsh-mcp/bench/internal/drive"
	"dsh-mcp/internal/dsh/plugin"
)

// The usual size has 20 servers, 10,000 calls in the audit log and 100 HTTP sessions.
const (
	loggedPerServer   = 500
	sessionsPerServer = 5
)

// featureRows measure the rest of the product, through each way in. No peer has a like figure.
func (l *lab) featureRows(many func() (*site, error), servers int, suffix string) []row {
	logged := sync.OnceValues(func() (*site, error) {
		c, err := l.oursOnStdio(many, "lazy").reach()
		if err != nil {
			return nil, err
		}
		c.Tool, c.Want, c.Args, c.Expect, c.Protocol = firstServerPrefix+"echo", "tool_discover", `{"text":"x"}`, "x", "2025-06-18"
		c.LoadCalls, c.InFlight, c.PhaseLimit, c.Timeout = servers*loggedPerServer, 32, time.Minute, time.Minute
		if _, err := drive.Run(l.ctx, c); err != nil {
			return nil, err
		}
		return many()
	})
	last, dashboard, child := fmt.Sprint("s", servers), l.dashboard(logged), l.dshChild(many)
	modes := []string{"allow-all", "allowlist"}
	change := timed(1, func() error {
		s, err := many()
		slices.Reverse(modes)
		if err != nil {
			return err
		}
		return s.run(modes[1], l.program(ourName), "mode", last, modes[1])
	})
	rows := []row{
		{name: "command-status", trials: []*trial{l.process(ourName, many, last, "status")}},
		{name: "command-search", trials: []*trial{l.process(ourName, many, "create_invoice", "search", "create", "a", "new", "invoice")}},
		{name: "command-mode", trials: change},
		{name: "command-log", trials: []*trial{l.process(ourName, logged, "echo", "log", "--tool", "echo")}},
		{name: "command-log-scan", trials: []*trial{l.process(ourName, logged, "[]", "log", "--json", "--tool", "never-called")}},
		{name: "dashboard-state", trials: timed(3, func() error { return dashboard("state", `{}`, last) })},
		{name: "dashboard-tools", trials: timed(3, func() error { return dashboard("catalogs", `{}`, "write_marker") })},
		{name: "dashboard-search", trials: timed(3, func() error { return dashboard("search", `{"query":"create a new invoice"}`, "create_invoice") })},
		{name: "dashboard-activity", trials: timed(3, func() error { return dashboard("activity", `{"minutes":60}`, `"steps"`) })},
		{name: "dsh-step", trials: timed(9, func() error { return child("step", `{"session":"a"}`, "tool_discover") })},
		{name: "dsh-call", trials: timed(99, func() error {
			return child("call", `{"session":"a","tool":"mcp__s1__echo","arguments":{"text":"greetings"}}`, "greetings")
		})},
		{name: "http-new-session", trials: l.sessions(many, servers*sessionsPerServer)},
	}
	for i := range rows {
		rows[i].name, rows[i].metric = rows[i].name+suffix, p50
	}
	return rows
}

// timed returns a trial whose figure is the median time of work.
func timed(times int, work func() error) []*trial {
	return []*trial{{subject: ourName, run: func() (drive.Report, error) {
		took := make([]float64, times)
		for i := range took {
			began := time.Now()
			if err := work(); err != nil {
				return drive.Report{}, err
			}
			took[i] = time.Since(began).Seconds() * 1000
		}
		return drive.Report{P50MS: median(took)}, nil
	}}}
}

// piped is a program of ours that runs until the lab closes.
type piped struct {
	in  io.Writer
	out *bufio.Reader
}

func (l *lab) start(site func() (*site, error), args ...string) func() (piped, error) {
	return sync.OnceValues(func() (piped, error) {
		s, err := site()
		if err != nil {
			return piped{}, err
		}
		cmd := s.command(l.program(ourName), args...)
		in, inErr := cmd.StdinPipe()
		out, outErr := cmd.StdoutPipe()
		if err := cmp.Or(inErr, outErr, cmd.Start()); err != nil {
			return piped{}, err
		}
		l.services.Go(func() { _ = cmd.Wait() }) // an early end fails the trials
		return piped{in, bufio.NewReader(out)}, nil
	})
}

// asker makes one request, whose answer must hold expect.
type asker func(method, params, expect string) error

func holding(answer, expect string, err error) error {
	if err == nil && !strings.Contains(answer, expect) {
		return fmt.Errorf("no %q in %.300s", expect, answer)
	}
	return err
}

// dshChild speaks to the Go half of the DSH plugin as its JavaScript half does.
func (l *lab) dshChild(site func() (*site, error)) asker {
	start := l.start(site, "dsh-child", "--protocol", strconv.Itoa(plugin.Protocol))
	return func(method, params, expect string) error {
		child, err := start()
		if err != nil {
			return err
		}
		fmt.Fprintf(child.in, `{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`+"\n", method, params)
		answer, err := child.out.ReadString('\n')
		return holding(answer, expect, err)
	}
}

func (l *lab) dashboard(site func() (*site, error)) asker {
	start := l.start(site, "ui", "--json")
	link := sync.OnceValues(func() (string, error) {
		var said struct{ URL string }
		ui, err := start()
		if err == nil {
			err = json.NewDecoder(ui.out).Decode(&said)
		}
		return said.URL, err
	})
	return func(method, params, expect string) error {
		link, err := link()
		if err != nil {
			return err
		}
		page, fragment, _ := strings.Cut(link, "#")
		token := fragment[strings.LastIndexByte(fragment, '=')+1:]
		_, err = l.post(page+"api/"+method, http.Header{"Authorization": {"Bearer " + token}}, params, expect)
		return err
	}
}

// sessions times a new client's handshake, list and first call while many others are open.
func (l *lab) sessions(site func() (*site, error), open int) []*trial {
	gateway := l.resident(l.oursOnHTTP(site, "auto"))
	join := func(c drive.Config) error {
		header := c.Header.Clone()
		answer, err := l.post(c.URL, header, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}`, "serverInfo")
		if err != nil {
			return err
		}
		header.Set("Mcp-Session-Id", answer.Get("Mcp-Session-Id"))
		_, listErr := l.post(c.URL, header, `{"jsonrpc":"2.0","id":2,"method":"tools/list"}`, "tool_discover")
		_, callErr := l.post(c.URL, header, `{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"s1__echo","arguments":{"text":"greetings"}}}`, "greetings")
		return cmp.Or(listErr, callErr)
	}
	crowded := sync.OnceValues(func() (drive.Config, error) {
		c, err := gateway.reach()
		if err == nil {
			c.Protocol, c.InFlight, c.Timeout = "2025-06-18", 1, time.Minute
			_, err = drive.Run(l.ctx, c) // waits until it listens
		}
		for i := 0; i < open && err == nil; i++ {
			err = join(c)
		}
		return c, err
	})
	return timed(1, func() error {
		c, err := crowded()
		if err != nil {
			return err
		}
		return join(c)
	})
}

func (l *lab) post(url string, header http.Header, body, expect string) (http.Header, error) {
	request, err := http.NewRequestWithContext(l.ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = header
	header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return response.Header, holding(string(answer), expect, err)
}
