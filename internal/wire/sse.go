package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"time"
)

// EventStream is the media type of server-sent events.
const EventStream = "text/event-stream"

// ErrEventTooLarge ends a stream in which one event passes the reader's limit.
var ErrEventTooLarge = errors.New("event is too large")

// Event is one server-sent event.
type Event struct {
	Name string // empty means "message"
	Data []byte
}

// AppendEvent appends e in its wire form. Line breaks in Data start further
// data lines, so no payload can end its event or forge another.
func AppendEvent(dst []byte, e Event) []byte {
	if e.Name != "" {
		dst = append(append(append(dst, "event: "...), e.Name...), '\n')
	}
	for data := e.Data; ; {
		end := lineEnd(data)
		if end < 0 {
			return append(append(append(dst, "data: "...), data...), "\n\n"...)
		}
		dst = append(append(append(dst, "data: "...), data[:end]...), '\n')
		if bytes.HasPrefix(data[end:], []byte("\r\n")) {
			end++
		}
		data = data[end+1:]
	}
}

// Unpack returns the message in an event's data or an HTTP body, or those of its
// batch, each made to fit on one line. It changes body, and validates no message.
func Unpack(body []byte) [][]byte {
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF")))
	flatten(body)
	if bytes.HasPrefix(body, []byte("{")) {
		return [][]byte{body}
	}
	return Elements(body)
}

// Resumption is what a stream has said about how to pick it up again.
type Resumption struct {
	LastID string        // of the last complete event
	Retry  time.Duration // zero if the server named none
}

// EventReader reads server-sent events as the HTML standard defines them.
type EventReader struct {
	Resumption

	source  *bufio.Reader
	limit   int
	line    []byte
	started bool
	afterCR bool
}

// NewEventReader reads events of at most limit bytes of data from r, which
// continues the stream that from describes.
func NewEventReader(r io.Reader, limit int, from Resumption) *EventReader {
	return &EventReader{Resumption: from, source: bufio.NewReader(r), limit: limit}
}

// Next returns the next event that has data, which belongs to the caller. An
// event cut short by the end of the stream is dropped, along with its id.
func (r *EventReader) Next() (Event, error) {
	var event Event
	id := r.LastID
	for {
		if err := r.readLine(); err != nil {
			return Event{}, err
		}
		if len(r.line) == 0 {
			r.LastID = id
			if len(event.Data) > 0 {
				return event, nil
			}
			event = Event{}
			continue
		}
		field, value, found := bytes.Cut(r.line, []byte(":"))
		if !found {
			value = r.line[len(r.line):]
		}
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "data":
			if event.Data == nil {
				event.Data, r.line = value, nil // most events are one line: hand it over uncopied
			} else {
				event.Data = append(append(event.Data, '\n'), value...)
			}
			if len(event.Data) > r.limit {
				return Event{}, ErrEventTooLarge
			}
		case "event":
			event.Name = string(value)
		case "id":
			if bytes.IndexByte(value, 0) < 0 {
				id = string(value)
			}
		case "retry":
			if milliseconds, err := strconv.ParseUint(string(value), 10, 32); err == nil {
				r.Retry = time.Duration(milliseconds) * time.Millisecond
			}
		}
	}
}

// readLine reads up to the next CR, LF or CRLF. It never reads ahead for the LF
// of a CRLF, since a live stream may have nothing more to say.
func (r *EventReader) readLine() error {
	r.line = r.line[:0]
	for {
		if _, err := r.source.Peek(1); err != nil {
			return err
		}
		chunk, _ := r.source.Peek(r.source.Buffered())
		if r.afterCR {
			r.afterCR = false
			if chunk[0] == '\n' {
				_, _ = r.source.Discard(1)
				continue
			}
		}
		end, used := lineEnd(chunk), len(chunk)
		if end >= 0 {
			r.afterCR, chunk, used = chunk[end] == '\r', chunk[:end], end+1
		}
		if len(r.line)+len(chunk) > r.limit+len("data: ") {
			return ErrEventTooLarge
		}
		if len(chunk) > cap(r.line)-len(r.line) {
			r.line = slices.Grow(r.line, max(len(chunk), len(r.line)))
		}
		r.line = append(r.line, chunk...)
		_, _ = r.source.Discard(used)
		if end >= 0 {
			if !r.started {
				r.started, r.line = true, bytes.TrimPrefix(r.line, []byte("\uFEFF"))
			}
			return nil
		}
	}
}

// lineEnd is the index of the first CR or LF, or -1. Two IndexByte calls are
// many times faster than IndexAny on a long line.
func lineEnd(text []byte) int {
	lf := bytes.IndexByte(text, '\n')
	if lf >= 0 {
		text = text[:lf]
	}
	if cr := bytes.IndexByte(text, '\r'); cr >= 0 {
		return cr
	}
	return lf
}
