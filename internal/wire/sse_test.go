package wire

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"pgregory.net/rapid"
)

func readEvents(r io.Reader, limit int) (events []string, position Resumption, err error) {
	reader := NewEventReader(r, limit, Resumption{})
	for {
		event, err := reader.Next()
		if err != nil {
			return events, reader.Resumption, err
		}
		events = append(events, event.Name+"|"+string(event.Data))
	}
}

func TestEventReader(t *testing.T) {
	for _, c := range []struct {
		name, stream string
		want         []string
		position     Resumption
	}{
		{"plain", "data: a\n\nevent: endpoint\ndata:/b\n\n", []string{"|a", "endpoint|/b"}, Resumption{}},
		{"CRLF and a BOM", "\uFEFFdata: a\r\ndata:  b\r\n\r\n", []string{"|a\n b"}, Resumption{}},
		{"bare CR", "data: a\r\rdata: b\r\r", []string{"|a", "|b"}, Resumption{}},
		{"comments and unknown fields", ": ping\n\nx: y\ndata\ndata: a\n\n", []string{"|\na"}, Resumption{}},
		{"priming event", "event: prime\nid: 7\nretry: 250\ndata:\n\ndata: a\n\n", []string{"|a"}, Resumption{"7", 250 * time.Millisecond}},
		{"bad retry and id", "retry: -1\nretry: 1s\nid: a\x00\n\n", nil, Resumption{}},
		{"cut short", "id: 1\ndata: a\n\nid: 2\ndata: b\n", []string{"|a"}, Resumption{LastID: "1"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			for _, source := range []io.Reader{strings.NewReader(c.stream), iotest.OneByteReader(strings.NewReader(c.stream))} {
				got, position, err := readEvents(source, 100)
				if !slices.Equal(got, c.want) || position != c.position || !errors.Is(err, io.EOF) {
					t.Errorf("got %q, %+v, %v; want %q, %+v", got, position, err, c.want, c.position)
				}
			}
		})
	}
}

func TestEventLimit(t *testing.T) {
	const limit = 200_000
	full := strings.Repeat("x", limit)
	if got, _, _ := readEvents(strings.NewReader("data: "+full+"\n\n"), limit); len(got) != 1 || got[0] != "|"+full {
		t.Error("an event at the limit was not read whole")
	}
	for _, stream := range []string{"data: " + full + "x\n\n", ":" + full + full, strings.Repeat("data: x\n", limit)} {
		if _, _, err := readEvents(strings.NewReader(stream), limit); !errors.Is(err, ErrEventTooLarge) {
			t.Errorf("%.12q…: got %v", stream, err)
		}
	}
}

func TestNoDataCanForgeAnEvent(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"\n", "\r", "\r\n", "data: ", "event: x", "id: 1", ":", " ", "é"})
	rapid.Check(t, func(t *rapid.T) {
		data := strings.Join(rapid.SliceOfN(pieces, 1, 12).Draw(t, "data"), "")
		got, position, _ := readEvents(bytes.NewReader(AppendEvent(nil, Event{Name: "message", Data: []byte(data)})), 1000)
		want := "message|" + strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(data)
		if !slices.Equal(got, []string{want}) || position.LastID != "" {
			t.Fatalf("got %q, %+v; want %q", got, position, want)
		}
	})
}

func TestUnpack(t *testing.T) {
	for body, want := range map[string]string{
		"\uFEFF {\r\n\"a\":1}\n": `{  "a":1}`,
		"[{\"a\":1},\n{}]":       `{"a":1}|{}`,
		"<html>":                 "",
	} {
		if got := bytes.Join(Unpack([]byte(body)), []byte("|")); string(got) != want {
			t.Errorf("%q: got %q, want %q", body, got, want)
		}
	}
}

func BenchmarkReadLargeEvent(b *testing.B) {
	stream := AppendEvent(nil, Event{Data: bytes.Repeat([]byte("x"), 1<<20)})
	b.SetBytes(int64(len(stream)))
	for b.Loop() {
		if _, err := NewEventReader(bytes.NewReader(stream), MaxMessage, Resumption{}).Next(); err != nil {
			b.Fatal(err)
		}
	}
}
