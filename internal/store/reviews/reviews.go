// Package reviews keeps the calls that wait for a person, and the approvals that
// let one such call run once. Each is a file, so that gateways and commands meet
// with no socket between them, and removing an approval's file claims it.
package reviews

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/safefile"
	"dsh-mcp/internal/store"
	"dsh-mcp/internal/wire"
)

// The limits of a review.
const (
	MaxWaiting  = 50 // for one session
	RequestLife = time.Hour
	// ApprovalLife is how long an approval waits for its call.
	ApprovalLife = 10 * time.Minute
)

// Errors that callers test for.
var (
	ErrTooMany  = fmt.Errorf("%d requests of this session are already waiting", MaxWaiting)
	ErrNotFound = errors.New("no such request is waiting; it may have been answered, or have expired")
)

// Call is exactly what an approval covers.
type Call struct {
	Key       connector.Key `json:"key"`
	Hash      string        `json:"hash"` // of the definition
	Project   string        `json:"project"`
	Profile   string        `json:"profile"`
	Tool      string        `json:"tool"`
	Arguments []byte        `json:"arguments"`
}

// Request is a call that waits.
type Request struct {
	ID string `json:"id"`
	Call
	Fingerprint string    `json:"fingerprint"` // of the tool; empty if it was not known
	Session     string    `json:"session"`
	Client      string    `json:"client"`
	Code        string    `json:"code"`
	Created     time.Time `json:"created"`
	Expires     time.Time `json:"expires"`
}

// Store is the folder of requests and approvals.
type Store struct{ dir string }

// Open returns the store. It reads nothing yet.
func Open(h store.Home) *Store { return &Store{h.Data("reviews")} }

// ticket is all that a file's name says, so that most questions need no file opened.
type ticket struct{ kind, owner, tool, call, fingerprint, session, id string }

const (
	waiting  = "waiting"
	approved = "approved"
)

func (t ticket) name() string {
	return strings.Join([]string{t.kind, t.owner, t.tool, t.call, t.fingerprint, t.session, t.id}, "-")
}

func short(text string) string { return connector.Digest(text)[:12] }

func (c Call) ticket(kind, fingerprint string) ticket {
	arguments, err := connector.Canonical(c.Arguments)
	if err != nil {
		arguments = c.Arguments
	}
	call := connector.Digest(c.Key.Digest(), c.Hash, c.Project, c.Profile, c.Tool, string(arguments))
	return ticket{kind: kind, owner: short(c.Key.Digest()), tool: short(c.Tool), call: call, fingerprint: fingerprint}
}

func (s *Store) path(t ticket) string { return filepath.Join(s.dir, t.name()) }

// tickets lists the files of one kind, and removes any that have expired.
func (s *Store) tickets(kind string) ([]ticket, error) {
	entries, err := os.ReadDir(s.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var tickets []ticket
	for _, entry := range entries {
		p := strings.Split(entry.Name(), "-")
		info, err := entry.Info()
		if err == nil && safefile.IsTemp(entry.Name()) && time.Since(info.ModTime()) > RequestLife {
			_ = os.Remove(filepath.Join(s.dir, entry.Name())) // a killed gateway's, with arguments in it
		}
		if err != nil || len(p) != 7 {
			continue
		}
		t, life := ticket{p[0], p[1], p[2], p[3], p[4], p[5], p[6]}, RequestLife
		if t.kind == approved {
			life = ApprovalLife
		}
		if time.Since(info.ModTime()).Abs() > life {
			_ = os.Remove(s.path(t))
		} else if t.kind == kind {
			tickets = append(tickets, t)
		}
	}
	return tickets, nil
}

func (s *Store) lock() (unlock func(), err error) {
	if err := safefile.MkdirPrivate(s.dir); err != nil {
		return nil, err
	}
	return safefile.Lock(s.dir)
}

// Hold makes r wait, and returns its id, or that of an identical request.
func (s *Store) Hold(r Request) (id string, err error) {
	t := r.ticket(waiting, r.Fingerprint)
	t.session = short(r.Session)
	unlock, err := s.lock()
	if err != nil {
		return "", err
	}
	defer unlock()
	others, err := s.tickets(waiting)
	if err != nil {
		return "", err
	}
	mine := 0
	for _, other := range others {
		if other.call == t.call && other.fingerprint == t.fingerprint {
			return other.id, nil
		} else if other.session == t.session {
			mine++
		}
	}
	if mine >= MaxWaiting {
		return "", ErrTooMany
	}
	for t.id == "" || slices.ContainsFunc(others, func(other ticket) bool { return other.id == t.id }) {
		t.id = strings.ToLower(rand.Text()[:6])
	}
	r.ID, r.Created = t.id, time.Now()
	r.Expires = r.Created.Add(RequestLife)
	if err := safefile.WriteCache(s.path(t), wire.Marshal(r)); err != nil {
		return "", err
	}
	// The arguments go on time, even if nobody looks again.
	time.AfterFunc(RequestLife+time.Second, func() { _, _ = s.tickets(waiting) })
	return r.ID, nil
}

func (s *Store) read(t ticket) (r Request, err error) {
	data, err := safefile.Read(s.path(t), 2*wire.MaxMessage)
	if errors.Is(err, fs.ErrNotExist) || err == nil && json.Unmarshal(data, &r) != nil {
		return Request{}, ErrNotFound
	}
	return r, err
}

// Waiting returns the requests, oldest first.
func (s *Store) Waiting() ([]Request, error) {
	tickets, err := s.tickets(waiting)
	var requests []Request
	for _, t := range tickets {
		if r, err := s.read(t); err == nil {
			requests = append(requests, r)
		} else if !errors.Is(err, ErrNotFound) {
			return nil, err
		}
	}
	slices.SortFunc(requests, func(a, b Request) int { return a.Created.Compare(b.Created) })
	return requests, err
}

func (s *Store) find(id string) (ticket, Request, error) {
	tickets, err := s.tickets(waiting)
	if err != nil {
		return ticket{}, Request{}, err
	}
	i := slices.IndexFunc(tickets, func(t ticket) bool { return strings.EqualFold(t.id, id) })
	if i < 0 {
		return ticket{}, Request{}, ErrNotFound
	}
	r, err := s.read(tickets[i])
	return tickets[i], r, err
}

// Get returns one waiting request.
func (s *Store) Get(id string) (Request, error) {
	_, r, err := s.find(id)
	return r, err
}

// answer takes a request out of waiting. Of two who answer it, one succeeds.
func (s *Store) answer(id string, then func(Request) error) error {
	unlock, err := s.lock()
	if err != nil {
		return err
	}
	defer unlock()
	t, r, err := s.find(id)
	if err == nil {
		err = os.Remove(s.path(t))
	}
	if err != nil {
		return err
	}
	return then(r)
}

// Approve lets the request's call run once, if its tool has this fingerprint.
func (s *Store) Approve(id, fingerprint string) error {
	return s.answer(id, func(r Request) error { return safefile.WriteCache(s.path(r.ticket(approved, fingerprint)), nil) })
}

// Reject drops a request.
func (s *Store) Reject(id string) error { return s.answer(id, func(Request) error { return nil }) }

// Approved reports whether an approval waits for the call, and for which form of its tool.
func (s *Store) Approved(c Call) (fingerprint string, ok bool) {
	tickets, _ := s.tickets(approved)
	if len(tickets) == 0 {
		return "", false
	}
	call := c.ticket(approved, "").call
	for _, t := range tickets {
		if t.call == call {
			return t.fingerprint, true
		}
	}
	return "", false
}

// Claim uses up the call's approval, and reports whether there was one.
func (s *Store) Claim(c Call, fingerprint string) bool {
	tickets, _ := s.tickets(approved)
	if len(tickets) == 0 {
		return false
	}
	// Removal alone would do on Unix, but Windows lets two processes delete one file.
	unlock, err := s.lock()
	if err != nil {
		return false
	}
	defer unlock()
	t := c.ticket(approved, fingerprint)
	return slices.Contains(tickets, t) && os.Remove(s.path(t)) == nil
}

// Forget drops a connector's requests and approvals, or those of the given tools.
func (s *Store) Forget(k connector.Key, tools ...string) error {
	var faults []error
	for _, kind := range []string{waiting, approved} {
		tickets, err := s.tickets(kind)
		faults = append(faults, err)
		for _, t := range tickets {
			if t.owner == short(k.Digest()) && (len(tools) == 0 || slices.ContainsFunc(tools, func(tool string) bool { return short(tool) == t.tool })) {
				if err := os.Remove(s.path(t)); !errors.Is(err, fs.ErrNotExist) {
					faults = append(faults, err)
				}
			}
		}
	}
	return errors.Join(faults...)
}
