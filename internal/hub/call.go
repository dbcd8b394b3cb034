package hub

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/policy"
	"dsh-mcp/internal/store/audit"
	"dsh-mcp/internal/upstream"
	"dsh-mcp/internal/wire"
)

// Responder is the front's end of one request. Bytes it is given are valid only
// during the method. Reply and Notify must not wait.
type Responder interface {
	// Reply is called once, unless the call is cancelled first.
	Reply(reply wire.Reply, b *wire.Batch)
	Notify(m *wire.Message, b *wire.Batch)
	// Ask puts a server's question to the client.
	Ask(ctx context.Context, method string, params wire.Object) wire.Reply
	// Approve asks a person, and reports whether they said yes.
	Approve(ctx context.Context, q Question) bool
}

// Call is one request from an agent. The front fills in the exported fields.
type Call struct {
	Method    string
	Params    wire.Object // valid until the batch is flushed
	Peer      *wire.Peer
	Agent     any // equal for one client's requests
	Responder Responder

	session   *Session
	connector string
	subject   string // the tool, prompt or resource, as its server names it
	arguments []byte
	bridged   bool
	alias     string // what goes before the resource's address, if it has a twin
	consent   consent
	resent    bool
	verdict   *Verdict

	// Set when it is cleared to run.
	binding *binding
	link    *upstream.Link
	shown   *connector.Tool // what a rejected bridged call may be told of its tool
	request *upstream.Request
	seq     uint64
	sent    time.Time

	mu        sync.Mutex
	flying    bool
	cancelled bool
	stopWait  context.CancelFunc
}

// Batch holds the calls from one read. They share one check of the stamp, one
// write to the audit log and one write to each server. It belongs to one
// goroutine, and its zero value is ready.
type Batch struct {
	Writes wire.Batch

	calls     []*Call
	cleared   []*Call
	decisions []audit.Decision
}

// Submit takes a request for the session. Work on it starts when b is flushed.
func (s *Session) Submit(c *Call, b *Batch) {
	c.session = s
	b.calls = append(b.calls, c)
}

// SubmitNow takes a request that came alone.
func (s *Session) SubmitNow(c *Call) {
	var b Batch
	s.Submit(c, &b)
	b.Flush()
}

// Flush sends every call that may run and whose server is ready. It never waits
// for a server or a person: a call that must does so on a goroutine of its own.
func (b *Batch) Flush() {
	var s *Session
	var v *view
	for _, c := range b.calls {
		if c.session != s {
			s, v = c.session, c.session.current()
		}
		if decision, ok := c.clearAtOnce(v); ok {
			b.cleared, b.decisions = append(b.cleared, c), append(b.decisions, c.auditLine(v, decision))
		} else {
			c.Params = c.Params.Clone()
			go c.serve()
		}
	}
	if len(b.cleared) > 0 {
		send(b.cleared, b.decisions, &b.Writes)
	}
	b.Writes.Flush()
	clear(b.calls)
	clear(b.cleared)
	clear(b.decisions)
	b.calls, b.cleared, b.decisions = b.calls[:0], b.cleared[:0], b.decisions[:0]
}

// clearAtOnce handles the usual case: an allowed tool on a live connection.
func (c *Call) clearAtOnce(v *view) (policy.Decision, bool) {
	if c.Method != "tools/call" || c.routeTool(v) != nil {
		return policy.Decision{}, false
	}
	b := v.bindings[c.connector]
	if b == nil {
		return policy.Decision{}, false
	}
	link := b.live(v)
	if link == nil || c.Peer.LogLevel != "" && link.Conn.NeedsLogLevel() {
		return policy.Decision{}, false
	}
	facts, decision := c.decide(v, link)
	if decision.Outcome != policy.Run || facts.Evidence == nil {
		return decision, false
	}
	c.prepare(b, link, facts)
	return decision, true
}

// decide gathers the facts as they are now. The link is nil if there is none.
func (c *Call) decide(v *view, link *upstream.Link) (policy.Facts, policy.Decision) {
	facts := v.Facts(v.lookup(c.connector), c.subject)
	if c.Method != "tools/call" {
		return facts, policy.AdmitUnasked(facts)
	}
	if link != nil {
		facts.Listed, facts.Evidence = true, link.Catalog.Tool(c.subject)
	}
	facts.Approved = c.session.options.Person || c.consent.covers(facts) || approvedForNow(facts, v.Root)
	return facts, policy.Decide(facts)
}

// prepare makes the request that the server will see.
func (c *Call) prepare(b *binding, link *upstream.Link, facts policy.Facts) {
	b.uses.Add(1)
	params := c.Params
	if c.Method == "tools/call" {
		// The server reads the very name that policy did, however it was spelled.
		params = params.With("name", wire.Quote(c.subject))
		if c.bridged {
			params = params.With("arguments", c.arguments)
			c.arguments, c.shown = bytes.Clone(c.arguments), facts.Evidence
			if c.shown != nil && facts.Connector.ToolChanged(c.shown) {
				c.shown = nil // no person has read it
			}
		}
	}
	c.binding, c.link = b, link
	c.request = &upstream.Request{
		Method: c.Method, Params: params, Tool: facts.Evidence,
		Timeout: cmp.Or(facts.Connector.Definition.CallTimeout, connector.DefaultCallTimeout),
		Caller:  (*flight)(c), Peer: c.Peer, Agent: c.Agent,
		// A repeated call would be decided anew, and an approval is good only once.
		Relay: c.Peer.Modern && !c.consent.given,
	}
}

func (c *Call) auditLine(v *view, d policy.Decision) audit.Decision {
	return audit.Decision{
		Session: c.session.id, Client: c.clientName(), Project: v.Root, Connector: c.connector, Method: c.Method, Tool: c.auditedSubject(),
		Outcome: string(d.Outcome), Code: string(d.Code), Row: d.Row, Arguments: c.arguments,
	}
}

// A resource's address may hold a credential, so it is hashed like arguments.
func (c *Call) auditedSubject() string {
	if c.Method == "tools/call" || c.Method == "prompts/get" {
		return c.subject
	}
	return ""
}

func (c *Call) clientName() string { return cmp.Or(c.Peer.Name, c.session.options.Client) }

// send is the only way to a server: the decisions are on record first.
func send(calls []*Call, decisions []audit.Decision, writes *wire.Batch) {
	log := calls[0].session.hub.audit
	first, err := log.Decide(decisions)
	now := time.Now()
	for i, c := range calls {
		if err != nil {
			c.turnDown(c.newVerdict(policy.Refuse, policy.AuditFailed, err), writes)
			continue
		}
		c.mu.Lock()
		c.seq, c.sent, c.flying = first+uint64(i), now, !c.cancelled
		flying, conn, request := c.flying, c.link.Conn, c.request
		c.mu.Unlock()
		if flying {
			conn.Send(request, writes)
		} else {
			log.Finish(c.seq, "cancelled", 0)
		}
	}
}

// Cancel withdraws the call, wherever it has got to.
func (c *Call) Cancel(reason string) {
	c.mu.Lock()
	c.cancelled = true
	if c.stopWait != nil {
		c.stopWait()
	}
	c.mu.Unlock()
	if c.land("cancelled") {
		c.link.Conn.Cancel(c.request, reason)
	}
}

// land records the outcome of a call in flight, and reports whether it was one.
func (c *Call) land(outcome string) bool {
	c.mu.Lock()
	flying := c.flying
	c.flying = false
	c.mu.Unlock()
	if flying {
		c.session.hub.audit.Finish(c.seq, outcome, time.Since(c.sent))
	}
	return flying
}

// flight is a Call as its connection sees it.
type flight Call

func (f *flight) Done(reply wire.Reply, err error, b *wire.Batch) {
	c := (*Call)(f)
	outcome := "ok"
	switch {
	case errors.Is(err, upstream.ErrTimeout):
		outcome = "timeout"
	case err != nil || reply.Error != nil:
		outcome = "error"
	case reply.IsToolError():
		outcome = "tool-error"
	}
	switch unsent, _ := errors.AsType[*upstream.UnsentError](err); {
	case !c.land(outcome):
	case unsent != nil && !c.resent:
		c.resend(unsent.Params)
	case err != nil:
		c.turnDown(c.failure(err), b)
	case c.bridged && outcome != "ok":
		c.Responder.Reply(withSchemaIfRejected(reply, c.shown, c.arguments), b)
	case c.request.Relay && reply.NeedsInput():
		c.Responder.Reply(reply.MapInputRequests(c.attributed), b)
	case c.alias != "":
		c.Responder.Reply(aliasContents(reply, c.alias), b)
	default:
		c.Responder.Reply(reply, b)
	}
}

func (f *flight) Notify(m *wire.Message, b *wire.Batch) { f.Responder.Notify(m, b) }

func (f *flight) Ask(ctx context.Context, method string, params wire.Object) wire.Reply {
	return f.Responder.Ask(ctx, method, (*Call)(f).attributed(method, params))
}

// attributed shows the person who is asking, so that no server can pass for us.
func (c *Call) attributed(method string, params wire.Object) wire.Object {
	if method != "elicitation/create" || c.session.options.Only != "" {
		return params
	}
	return params.With("message", wire.Quote("The server \""+c.connector+"\" asks: "+params.Text("message")))
}

// Proceed decides the call again, on the tools as they are now. Its answers are
// good only on the connection that asked for them.
func (f *flight) Proceed() bool {
	c := (*Call)(f)
	ctx, cancel := c.waiting()
	defer cancel()
	link, cause := c.link, errInterrupted
	if link.Conn.Usable() {
		link, cause = link.Server.Connect(ctx)
	}
	v := c.session.current()
	if cause != nil || link.Conn != c.link.Conn || v.bindings[c.connector] != c.binding {
		link, cause = nil, cmp.Or(cause, errInterrupted)
	}
	facts, decision := c.decide(v, link)
	if link == nil && decision.Outcome != policy.Refuse {
		decision = unavailable
	}
	if decision.Outcome != policy.Run && c.land("error") {
		c.reclaim(c.request.Params)
		c.stop(ctx, v, facts, decision, cause)
	}
	return decision.Outcome == policy.Run
}

var errInterrupted = errors.New("its connection ended while its question was being answered")
