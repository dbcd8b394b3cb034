package drive

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"dsh-mcp/bench/internal/jsonrpc"
)

// SeqToken stands for a call's number in Config.Args and Config.Expect. With
// it, a cached or misdelivered reply fails the check.
const SeqToken = "{{seq}}"

const initializeID = "0"

// client is the MCP subset that a measurement needs.
type client struct {
	transport
	cfg    Config
	lastID atomic.Int64
}

func (c *client) nextID() string { return strconv.FormatInt(c.lastID.Add(1), 10) }

// connect opens a fresh transport to the URL; without one it has nothing to do.
func (c *client) connect(ctx context.Context) (err error) {
	if c.cfg.URL == "" {
		return nil
	}
	t := newHTTPTransport(c.cfg.URL, c.cfg.Header, c.cfg.InFlight)
	c.transport = t
	context.AfterFunc(ctx, t.client.CloseIdleConnections)
	if c.cfg.SSE {
		c.transport, err = t.dialSSE(ctx)
	}
	return err
}

// request returns the result and the round-trip time.
func (c *client) request(ctx context.Context, id, method string, params []byte) (json.RawMessage, time.Duration, error) {
	message := jsonrpc.Marshal(jsonrpc.Message{Version: "2.0", ID: []byte(id), Method: method, Params: params})
	start := time.Now()
	got, err := c.send(ctx, id, message)
	if err == nil && got.Error != nil {
		err = got.Error
	}
	return got.Result, got.at.Sub(start), err
}

// initialize does the handshake and returns the negotiated protocol version.
func (c *client) initialize(ctx context.Context) (string, error) {
	raw, _, err := c.request(ctx, initializeID, "initialize", jsonrpc.Marshal(map[string]any{
		"protocolVersion": c.cfg.Protocol,
		"capabilities":    struct{}{},
		"clientInfo":      map[string]string{"name": "mcpbench", "version": "1.0.0"},
	}))
	if err != nil {
		return "", err
	}
	var result struct{ ProtocolVersion string }
	if err := json.Unmarshal(raw, &result); err != nil {
		return "", err
	}
	if t, ok := c.transport.(*httpTransport); ok {
		t.header.Set("Mcp-Protocol-Version", result.ProtocolVersion)
	}
	_, err = c.send(ctx, "", []byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}`))
	return result.ProtocolVersion, err
}

// listTools follows every page, and returns the names and the results' size.
func (c *client) listTools(ctx context.Context) (names []string, size int, err error) {
	params := []byte("{}")
	for {
		raw, _, err := c.request(ctx, c.nextID(), "tools/list", params)
		if err != nil {
			return nil, 0, err
		}
		var page struct {
			Tools      []struct{ Name string }
			NextCursor string
		}
		if err := json.Unmarshal(raw, &page); err != nil {
			return nil, 0, err
		}
		size += len(raw)
		for _, t := range page.Tools {
			names = append(names, t.Name)
		}
		if page.NextCursor == "" {
			return names, size, nil
		}
		params = jsonrpc.Marshal(map[string]string{"cursor": page.NextCursor})
	}
}

// call makes the configured tool call, checks its result, and returns the
// round-trip time and the result's size.
func (c *client) call(ctx context.Context) (time.Duration, int, error) {
	id := c.nextID()
	params := fmt.Appendf(nil, `{"name":%s,"arguments":%s}`, jsonrpc.Marshal(c.cfg.Tool), withSeq(c.cfg.Args, id))
	raw, took, err := c.request(ctx, id, "tools/call", params)
	if err != nil {
		return 0, 0, err
	}
	var result struct {
		Content []struct{ Text string }
		IsError bool
	}
	if err := json.Unmarshal(raw, &result); err != nil {
		return 0, 0, err
	}
	parts := make([]string, len(result.Content))
	for i, part := range result.Content {
		parts[i] = part.Text
	}
	text := strings.Join(parts, "")
	switch expect := withSeq(c.cfg.Expect, id); {
	case result.IsError:
		err = fmt.Errorf("tool error: %.300s", text)
	case len(text) < c.cfg.MinBytes:
		err = fmt.Errorf("result has %d bytes of text, want at least %d", len(text), c.cfg.MinBytes)
	case !strings.Contains(text, expect):
		err = fmt.Errorf("result lacks %q: %.300s", expect, text)
	}
	return took, len(raw), err
}

func withSeq(s, seq string) string { return strings.ReplaceAll(s, SeqToken, seq) }
