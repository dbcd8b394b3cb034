package gateway

import (
	"bytes"
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"time"

	"dsh-mcp/internal/upstream"
	"dsh-mcp/internal/wire"
)

const (
	statePrefix = "dsh-mcp:"
	questionKey = "answer"
	maxParked   = 4096
)

// parking holds the calls that wait for a modern client's answer. The state that
// the client carries is a random handle, good once, so it cannot be forged,
// replayed or moved to another call.
type parking struct {
	mu    sync.Mutex
	calls map[string]*parked
}

type parked struct {
	exchange *exchange
	audience *audience
	answer   chan []byte
	expiry   *time.Timer
}

func isOurState(state string) bool { return strings.HasPrefix(state, statePrefix) }

// ask ends the client's request with a question, and waits for its repeat.
func (p *parking) ask(ctx context.Context, x *exchange, method string, params wire.Object) wire.Reply {
	x.turn.Lock()
	defer x.turn.Unlock()
	for ctx.Err() == nil {
		answer := p.park(x, wire.InputRequest{Key: questionKey, Method: method, Params: params})
		if answer == nil {
			break
		}
		select {
		case result := <-answer:
			if result != nil {
				return wire.Result(result)
			} // a repeat with no answer is asked again
		case <-ctx.Done():
		}
	}
	return noAnswer()
}

func (p *parking) park(x *exchange, question wire.InputRequest) <-chan []byte {
	state := statePrefix + rand.Text()
	p.mu.Lock()
	x.mu.Lock()
	c, id, out := x.client, x.id, x.out
	var entry *parked
	if len(p.calls) < maxParked && out != nil && c.untrack(id, x) {
		x.out = nil
		entry = &parked{exchange: x, audience: c.audience.Load(), answer: make(chan []byte, 1)}
		entry.expiry = time.AfterFunc(upstream.AskTimeout, func() {
			if p.take(state, func(*parked) bool { return true }) != nil {
				x.Cancel("the client did not answer")
			}
		})
		p.calls[state] = entry
	}
	x.mu.Unlock()
	p.mu.Unlock()
	if entry == nil {
		return nil
	}
	reply(out, id, forPeer(wire.InputRequired(question, state), x.Peer, x.Method), nil)
	return entry.answer
}

func (p *parking) take(state string, matches func(*parked) bool) *parked {
	p.mu.Lock()
	defer p.mu.Unlock()
	entry := p.calls[state]
	if entry == nil || !matches(entry) {
		return nil
	}
	delete(p.calls, state)
	entry.expiry.Stop()
	return entry
}

// resume joins a repeated request to the call that it continues.
func (p *parking) resume(c *client, m *wire.Message, out stream) {
	entry := p.take(m.Params.Text("requestState"), func(entry *parked) bool {
		x := entry.exchange
		return entry.audience == c.audience.Load() && x.Method == m.Method && x.subject == wire.Subject(m.Method, m.Params)
	})
	if entry == nil {
		reply(out, m.ID, wire.Errorf(wire.InvalidParams, "requestState is unknown, used or expired; make the request afresh").Reply(), nil)
		return
	}
	x, id := entry.exchange, bytes.Clone(m.ID)
	if problem := c.track(id, x); problem != nil {
		x.Cancel("")
		reply(out, id, problem.Reply(), nil)
		return
	}
	x.mu.Lock()
	x.client, x.id, x.out = c, id, out
	x.resumed, x.token = true, bytes.Clone(m.Params.Object("_meta").Get("progressToken"))
	early := x.early
	x.mu.Unlock()
	if early != nil {
		x.Reply(*early, nil) // the question may be about another of the client's calls
	}
	entry.answer <- bytes.Clone(m.Params.Object("inputResponses").Get(questionKey))
}
