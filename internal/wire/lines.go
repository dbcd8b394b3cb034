package wire

import (
	"bytes"
	"errors"
	"io"
)

// LineHandler takes the lines of a stream. A line's bytes stay valid until the
// next Idle, so work on lines that arrived together can be done together.
type LineHandler interface {
	Line(line []byte)
	// TooLong reports a line over MaxMessage, which was skipped. The id is nil
	// if it could not be found.
	TooLong(id []byte)
	// Idle is called before each read that may wait.
	Idle()
}

const (
	firstBuffer = 16 << 10
	edgeBytes   = 256 // how much of each end of a skipped line is searched for its id
)

// ReadLines hands every line of r to h, until r ends.
func ReadLines(r io.Reader, h LineHandler) error {
	small := make([]byte, 0, firstBuffer)
	buf := small
	var skipped []byte // the head of the line being skipped
	line := func(data []byte) {
		if skipped != nil {
			h.TooLong(SalvageID(skipped, data[max(0, len(data)-edgeBytes):]))
			skipped = nil
		} else if data = bytes.TrimSpace(data); len(data) > 0 {
			widenFor(len(data), r)
			h.Line(data)
		}
	}
	for {
		n, err := r.Read(buf[len(buf):min(cap(buf), MaxMessage+1)])
		start, searched := 0, len(buf)
		buf = buf[:len(buf)+n]
		for {
			i := bytes.IndexByte(buf[searched:], '\n')
			if i < 0 {
				break
			}
			line(buf[start : searched+i])
			searched += i + 1
			start = searched
		}
		if err != nil {
			line(buf[start:])
		}
		h.Idle()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}

		switch rest := buf[start:]; {
		case len(rest) > MaxMessage:
			if skipped == nil {
				skipped = bytes.Clone(rest[:edgeBytes])
			}
			buf = append(buf[:0], rest[len(rest)-edgeBytes:]...)
		case len(rest) == cap(buf):
			buf = Grow(rest, min(max(3*len(rest), smallBuffer), MaxMessage+1-len(rest)))
		case len(rest) == 0 && cap(buf) > smallBuffer:
			Recycle(buf)
			buf = small
		case start > 0:
			buf = append(buf[:0], rest...)
		}
	}
}
