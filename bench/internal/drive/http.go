package drive

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"
)

// httpTransport speaks streamable HTTP, with JSON or event-stream responses.
// Its header changes only during the handshake, before any concurrent use.
type httpTransport struct {
	url    string
	header http.Header
	client *http.Client
}

func newHTTPTransport(url string, extra http.Header, conns int) *httpTransport {
	h := http.Header{
		"Content-Type": {"application/json"},
		"Accept":       {"application/json, text/event-stream"},
	}
	maps.Copy(h, extra)
	return &httpTransport{url: url, header: h, client: &http.Client{Transport: &http.Transport{
		MaxIdleConnsPerHost: 2 * conns,
		DisableCompression:  true,
		ReadBufferSize:      64 << 10,
	}}}
}

// do makes one request and turns a status other than 2xx into an error.
func (t *httpTransport) do(ctx context.Context, method, url string, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = t.header.Clone()
	resp, err := t.client.Do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode/100 != 2 {
		defer drain(resp.Body)
		text, _ := io.ReadAll(io.LimitReader(resp.Body, 200))
		return nil, fmt.Errorf("HTTP %s: %s", resp.Status, bytes.TrimSpace(text))
	}
	return resp, nil
}

func (t *httpTransport) send(ctx context.Context, id string, message []byte) (reply, error) {
	resp, err := t.do(ctx, http.MethodPost, t.url, message)
	if err != nil {
		return reply{}, err
	}
	defer drain(resp.Body)
	if id == "" {
		return reply{}, nil
	}
	if s := resp.Header.Get("Mcp-Session-Id"); s != "" && id == initializeID {
		t.header.Set("Mcp-Session-Id", s)
	}
	if strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		return awaitResponse(bufio.NewReader(resp.Body), id)
	}
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return reply{}, err
	}
	got := reply{at: time.Now()}
	if err := json.Unmarshal(body, &got.Message); err != nil {
		return reply{}, err
	}
	if string(got.ID) != id {
		return reply{}, fmt.Errorf("response has id %s, want %s", got.ID, id)
	}
	return got, nil
}

// dialSSE opens the HTTP+SSE transport of protocol version 2024-11-05: one event
// stream carries every response, and its first event says where to POST.
func (t *httpTransport) dialSSE(ctx context.Context) (*streamTransport, error) {
	resp, err := t.do(ctx, http.MethodGet, t.url, nil)
	if err != nil {
		return nil, err
	}
	events := bufio.NewReaderSize(resp.Body, 64<<10)
	first, err := nextEvent(events)
	if err != nil {
		resp.Body.Close()
		return nil, err
	}
	post, err := resp.Request.URL.Parse(string(bytes.TrimSpace(first)))
	if err != nil || post.Host != resp.Request.URL.Host {
		resp.Body.Close()
		return nil, fmt.Errorf("bad endpoint event %q", first)
	}
	stream := &streamTransport{closed: make(chan struct{})}
	stream.write = func(ctx context.Context, message []byte) error {
		resp, err := t.do(ctx, http.MethodPost, post.String(), message)
		if err == nil {
			drain(resp.Body)
		}
		return err
	}
	go stream.read(func() ([]byte, error) { return nextEvent(events) })
	return stream, nil
}

// awaitResponse reads events up to the response with the given id.
func awaitResponse(events *bufio.Reader, id string) (reply, error) {
	for {
		data, err := nextEvent(events)
		if err != nil {
			return reply{}, fmt.Errorf("event stream ended without a response: %w", err)
		}
		got := reply{at: time.Now()}
		if json.Unmarshal(data, &got.Message) == nil && got.Method == "" && string(got.ID) == id {
			return got, nil
		}
	}
}

// nextEvent returns the data of the next server-sent event that has any.
func nextEvent(events *bufio.Reader) ([]byte, error) {
	var data []byte
	for {
		line, err := events.ReadBytes('\n')
		if err != nil {
			return nil, err
		}
		if rest, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			data = append(data, rest...)
		} else if data != nil && len(bytes.TrimSpace(line)) == 0 {
			return data, nil
		}
	}
}

// drain reads a body to its end, which lets the connection be used again, but
// does not wait long for a server that leaves its stream open.
func drain(body io.ReadCloser) {
	timer := time.AfterFunc(50*time.Millisecond, func() { body.Close() })
	defer timer.Stop()
	_, _ = io.Copy(io.Discard, body)
	body.Close()
}
