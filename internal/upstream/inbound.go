package upstream

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"dsh-mcp/internal/wire"
)

// maxQuestions bounds the questions that one request may have open.
const maxQuestions = 16

// receive handles one message from the server. Over HTTP, cause is the request
// on whose stream it came.
func (c *Conn) receive(line []byte, cause int64, b *wire.Batch) {
	m, err := wire.Parse(line)
	switch {
	case err != nil:
		c.receiveOther(line, cause, b)
	case m.Method == "" && cause != 0 && ourID(m.ID) != cause:
		c.fail(cause, errors.New("the server's reply does not carry the id of the request"))
	case m.Method == "":
		c.receiveReply(&m, b)
	case m.ID == nil:
		c.receiveNotification(&m, cause, b)
	default:
		c.receiveRequest(&m, cause, b)
	}
}

func (c *Conn) receiveOther(line []byte, cause int64, b *wire.Batch) {
	if batch := wire.Elements(line); len(batch) > 0 && batch[0][0] == '{' {
		for _, element := range batch {
			if element[0] == '{' {
				c.receive(element, cause, b)
			}
		}
		return
	}
	// A reply with NaN in it, say, would otherwise leave its caller to time out.
	head := line[:min(len(line), 64)]
	if line[0] == '{' && (cause != 0 || bytes.Contains(head, []byte(`"jsonrpc"`))) && bytes.Contains(head, []byte(`"result"`)) {
		c.fail(cmp.Or(cause, ourID(wire.SalvageID(head, line[max(0, len(line)-64):]))), wire.Errorf(wire.ParseError, "the server's reply is not valid JSON"))
		return
	}
	_, _ = c.stray.Write(append(slices.Clip(line), '\n'))
}

// ourID reads an id or a progress token that we chose. Some servers quote it.
func ourID(raw []byte) int64 {
	id, _ := strconv.ParseInt(string(bytes.Trim(raw, `"`)), 10, 64)
	return id
}

func (c *Conn) receiveReply(m *wire.Message, b *wire.Batch) {
	r := c.take(ourID(m.ID))
	switch {
	case r == nil: // it was cancelled or timed out
	case m.Error != nil:
		r.Caller.Done(wire.Reply{Error: wire.MapStrings(m.Error, c.scrub)}, nil, b)
	case r.kept != nil && m.NeedsInput():
		go c.settleInput(r, m.Clone())
	default:
		r.Caller.Done(m.Reply, nil, b)
	}
}

func (c *Conn) receiveNotification(m *wire.Message, cause int64, b *wire.Batch) {
	switch m.Method {
	case "notifications/progress":
		if r := c.progressed(ourID(m.Params.Get("progressToken"))); r != nil {
			m.Params = m.Params.With("progressToken", r.token)
			r.Caller.Notify(m, b)
		}
		return
	case "notifications/message", "notifications/elicitation/complete":
		if data := m.Params.Get("data"); data != nil {
			m.Params = m.Params.With("data", wire.MapStrings(data, c.scrub))
		}
		if r, _ := c.causeOf(cause); r != nil {
			r.Caller.Notify(m, b)
			return
		}
	}
	m.Params = m.Params.WithoutMeta(wire.MetaSubscriptionID)
	c.events(m, b)
}

// progressed gives a request more time, and returns it if its client wants to know.
func (c *Conn) progressed(id int64) *Request {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.pending[id]
	if r == nil || r.token == nil {
		return nil
	}
	if r.deadline = time.Now().Add(r.Timeout); r.deadline.After(r.ceiling) {
		r.deadline = r.ceiling
	}
	return r
}

// causeOf finds the request behind a server's own message. On stdio nothing says
// which it is, so there is one only while all in flight are from one client.
func (c *Conn) causeOf(cause int64) (r *Request, ambiguous bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cause != 0 {
		if r = c.pending[cause]; r == nil || r.Peer == nil {
			return nil, false
		}
		return r, false
	}
	for _, other := range c.pending {
		switch {
		case other.Peer == nil:
		case r != nil && other.Agent != r.Agent:
			return nil, true
		case r == nil || other.id > r.id:
			r = other
		}
	}
	return r, false
}

func (c *Conn) receiveRequest(m *wire.Message, cause int64, b *wire.Batch) {
	id := bytes.Clone(m.ID)
	answer := func(reply wire.Reply, b *wire.Batch) {
		_ = c.transport.send(&wire.Message{ID: id, Reply: reply}, nil, b) // a broken connection reports itself
	}
	if reply, ok := c.answerOurselves(m.Method); ok {
		answer(reply, b)
		return
	}
	switch r, ambiguous := c.causeOf(cause); {
	case ambiguous:
		answer(wire.Errorf(wire.Refused, "several clients have calls in flight, so it is not known whom to ask; set share: session on this connector").Reply(), b)
	case r == nil:
		answer(nobodyToAsk(), b)
	default:
		method, params := m.Method, m.Params.Clone()
		go func() { answer(c.ask(r, method, params), nil) }()
	}
}

func nobodyToAsk() wire.Reply {
	return wire.Errorf(wire.MethodNotFound, "there is no client that can answer this").Reply()
}

// answerOurselves deals with all but the questions that only a client can answer.
func (c *Conn) answerOurselves(method string) (wire.Reply, bool) {
	switch {
	case method == "elicitation/create" || method == "sampling/createMessage":
		return wire.Reply{}, false
	case method == "ping":
		return wire.Object{}.Reply(), true
	case method == "roots/list" && c.root != "":
		uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(c.root), "/")}
		root := map[string]string{"uri": uri.String(), "name": filepath.Base(c.root)}
		return wire.Result(wire.Marshal(map[string]any{"roots": []any{root}})), true
	}
	return wire.Errorf(wire.MethodNotFound, "method not found").Reply(), true
}

// ask puts a question to r's client. The clock of r stops while a person thinks.
func (c *Conn) ask(r *Request, method string, params wire.Object) wire.Reply {
	if reply, ok := c.answerOurselves(method); ok {
		return reply
	}
	c.mu.Lock()
	if r.cancelled || r.asking == maxQuestions || !r.Peer.Can(method) {
		c.mu.Unlock()
		return nobodyToAsk()
	}
	if r.questions == nil {
		r.questions, r.endAsking = context.WithCancel(context.Background())
	}
	ctx, cancel := context.WithTimeout(r.questions, AskTimeout)
	defer cancel()
	r.asking++
	c.mu.Unlock()

	reply := r.Caller.Ask(ctx, method, params)

	c.mu.Lock()
	defer c.mu.Unlock()
	r.asking--
	if r.Timeout > 0 && c.err == nil {
		now := time.Now()
		r.deadline, r.ceiling = now.Add(r.Timeout), now.Add(progressCeiling*r.Timeout)
		c.wakeBy(r.deadline)
	}
	return reply
}
