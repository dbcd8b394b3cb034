package gateway

import (
	"sync"

	"dsh-mcp/internal/hub"
	"dsh-mcp/internal/wire"
)

// maxBatch bounds a JSON-RPC batch, which only revision 2025-03-26 has.
const maxBatch = 1000

// abandoner is a stream that needs to know when a request will get no reply.
type abandoner interface{ abandon() }

func abandon(out stream) {
	if a, ok := out.(abandoner); ok {
		a.abandon()
	}
}

// collector gathers the replies to a batch into one array.
type collector struct {
	out stream

	mu      sync.Mutex
	missing int
	replies [][]byte
}

func (c *client) receiveBatch(data []byte, out stream, b *hub.Batch) {
	elements := wire.Elements(data)
	if len(elements) == 0 || len(elements) > maxBatch {
		reply(out, nil, wire.Errorf(wire.InvalidRequest, "a batch must be a JSON array of 1 to %d messages", maxBatch).Reply(), &b.Writes)
		return
	}
	all := &collector{out: out, missing: 1} // the extra one keeps it open until all are in
	defer all.abandon()
	for _, element := range elements {
		m, problem := wire.ParseStrict(element)
		if expectsReply(&m, problem) {
			all.mu.Lock()
			all.missing++
			all.mu.Unlock()
		}
		c.dispatch(&m, problem, all, b)
	}
}

func (c *collector) Send(m *wire.Message, b *wire.Batch) error {
	if m.Method != "" {
		return c.out.Send(m, b)
	}
	c.mu.Lock()
	c.replies = append(c.replies, m.Append(nil))
	c.mu.Unlock()
	c.abandon()
	return nil
}

func (c *collector) abandon() {
	c.mu.Lock()
	c.missing--
	complete, replies := c.missing == 0, c.replies
	c.mu.Unlock()
	switch {
	case !complete:
	case len(replies) == 0:
		abandon(c.out)
	default:
		_ = c.out.Send(&wire.Message{Batch: replies}, nil)
	}
}
