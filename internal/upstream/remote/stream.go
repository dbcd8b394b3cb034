package remote

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"dsh-mcp/internal/wire"
)

const (
	defaultRetry = 500 * time.Millisecond // when the server names no delay
	minRetry     = 20 * time.Millisecond
	maxRetry     = 30 * time.Second
	maxResumes   = 5                      // attempts in a row that bring nothing, for one request
	steadyStream = 10 * time.Second       // a stream that lasted this long was no failed attempt
	listenWait   = 200 * time.Millisecond // some servers send no headers until their first event
)

// openStream asks for the session's own event stream, or for whatever follows
// an event of any stream.
func (t *Transport) openStream(ctx context.Context, lastEventID string) (*http.Response, error) {
	header := t.sessionHeader()
	if lastEventID != "" {
		header[wire.HeaderLastEvent] = []string{lastEventID}
	}
	return t.client.getEvents(ctx, header)
}

var errNoStream = errors.New("the server offers no event stream at this URL; check the connector's transport")

func (c *client) getEvents(ctx context.Context, header http.Header) (*http.Response, error) {
	header["Accept"] = []string{wire.EventStream}
	resp, err := c.do(ctx, request{method: http.MethodGet, header: header, repeatable: true})
	if err != nil || resp.StatusCode == http.StatusOK && isEventStream(resp) {
		return resp, err
	}
	_ = resp.Body.Close()
	if resp.StatusCode/100 == 2 {
		return nil, errNoStream
	}
	return nil, c.statusError(resp)
}

// isFinal tells a refusal to stream from trouble that may pass, as a missing
// sign-in does.
func isFinal(err error) bool { return NotOffered(err) || errors.Is(err, errNoStream) }

// pause waits as long as the server asked, doubled for each fruitless attempt.
// It returns false if ctx ends first.
func pause(ctx context.Context, position wire.Resumption, fruitless int) bool {
	delay := min(max(cmp.Or(position.Retry, defaultRetry), minRetry), maxRetry)
	select {
	case <-time.After(min(delay<<min(fruitless, 16), maxRetry)):
		return true
	case <-ctx.Done():
		return false
	}
}

func nextMessage(events *wire.EventReader) ([]byte, error) {
	for {
		event, err := events.Next()
		if err != nil || event.Name == "" || event.Name == "message" {
			return event.Data, err
		}
	}
}

// relay hands over the messages of a stream that belongs to no request, and
// returns why it ended.
func (t *Transport) relay(events *wire.EventReader) error {
	for {
		body, err := nextMessage(events)
		if err != nil {
			return err
		}
		for _, message := range wire.Unpack(body) {
			t.receiver.Received(t.client.maskToken(message), 0)
		}
	}
}

// startListening opens the session's own stream. It waits a moment for that,
// since a server drops what it has to say while nobody listens.
func (t *Transport) startListening() {
	if t.eventChannel() != nil {
		return
	}
	answered := make(chan struct{})
	go func() {
		resp, err := t.openStream(t.ctx, "")
		close(answered)
		if err == nil { // the stream is optional: if it fails from the start, POST alone will do
			t.listen(resp)
		}
	}()
	select {
	case <-answered:
	case <-time.After(listenWait):
	}
}

// listen keeps the session's own stream open until the server refuses it.
func (t *Transport) listen(resp *http.Response) {
	var position wire.Resumption
	for fruitless := 0; ; fruitless++ {
		if resp != nil {
			opened := time.Now()
			events := wire.NewEventReader(resp.Body, wire.MaxMessage, position)
			err := t.relay(events)
			_ = resp.Body.Close()
			if time.Since(opened) > steadyStream {
				fruitless = 0
			}
			if position = events.Resumption; errors.Is(err, wire.ErrEventTooLarge) {
				position.LastID = "" // or the same event would come again
			}
		}
		if !pause(t.ctx, position, fruitless) {
			return
		}
		var err error
		resp, err = t.openStream(t.ctx, position.LastID)
		if isFinal(err) || err == nil && position.LastID == "" {
			t.receiver.Missed()
		}
		if isFinal(err) {
			return
		}
	}
}
