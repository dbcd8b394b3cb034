package demo

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"

	"dsh-mcp/internal/wire"
)

// agent is an MCP client that makes one request at a time.
type agent struct {
	gateway  *exec.Cmd
	requests io.WriteCloser
	replies  *bufio.Reader
}

func connect(gateway *exec.Cmd) (*agent, error) {
	requests, err := gateway.StdinPipe()
	if err != nil {
		return nil, err
	}
	replies, err := gateway.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := gateway.Start(); err != nil {
		return nil, err
	}
	a := &agent{gateway, requests, bufio.NewReader(replies)}
	hello := wire.Object{}.With("protocolVersion", wire.Quote(wire.NewestLegacy)).With("capabilities", []byte("{}"))
	if _, err := a.request("initialize", hello); err != nil {
		a.close()
		return nil, err
	}
	return a, nil
}

func (a *agent) request(method string, params wire.Object) (wire.Reply, error) {
	if _, err := fmt.Fprintf(a.requests, "%s\n", wire.AppendRequest(nil, []byte("1"), method, params)); err != nil {
		return wire.Reply{}, err
	}
	for {
		line, err := a.replies.ReadBytes('\n')
		if err != nil {
			return wire.Reply{}, err
		}
		if m, err := wire.Parse(line); err != nil || m.Method == "" {
			return m.Reply, err
		}
	}
}

func (a *agent) close() {
	a.requests.Close()
	_ = a.gateway.Wait() // the story has been told by now
}
