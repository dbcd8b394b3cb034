package manage

import (
	"context"
	"fmt"
	"reflect"
	"strings"

	"golang.org/x/sync/errgroup"

	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/hub"
	"dsh-mcp/internal/layers"
	"dsh-mcp/internal/store/registry"
)

// Proposal is what a person is shown, and so exactly what Confirm confirms. It
// comes from Propose, and Examine adds the tools.
type Proposal struct {
	Connector *connector.Connector
	// Written may hold credentials, and is for confirm on a terminal.
	Written  connector.Definition
	Changes  []FieldChange // since the last confirmation
	Cautions []Caution

	Listed      *hub.Inspection // nil if the server was not reached
	Unreachable error
	ToolChanges []ToolChange

	// The person's choices.
	Allow    Allow
	Picked   []string
	Unpinned bool

	snapshot *layers.Snapshot
}

// Propose prepares the confirmation of the named connectors. It starts nothing.
// A hash, if given, is that of the definition that the person means.
func (m *Manager) Propose(hash string, names ...string) ([]*Proposal, error) {
	if err := m.requireOwner("confirm"); err != nil {
		return nil, err
	}
	var proposals []*Proposal
	for _, name := range names {
		s, c, err := m.Find(name)
		if err != nil {
			return nil, err
		}
		if hash != "" && !strings.EqualFold(hash, c.Hash) {
			err := fmt.Errorf("%s has changed: that is not the hash of its definition, so nothing was confirmed", c.Name)
			return nil, &HintedError{err, "To look at it as it is now", hub.Command(c, "confirm")}
		}
		p, err := m.propose(s, c)
		if err != nil {
			return nil, err
		}
		proposals = append(proposals, p)
	}
	return proposals, nil
}

// ProposeAll prepares every connector in scope, but for those that are invalid or
// that somebody switched off.
func (m *Manager) ProposeAll() (proposals []*Proposal, skipped []Notice, err error) {
	if err := m.requireOwner("confirm"); err != nil {
		return nil, nil, err
	}
	s := m.Snapshot()
	if s.Damage != nil {
		return nil, nil, s.Damage
	}
	for _, c := range s.Winners {
		switchedOff := c.Disabled || !c.Record.Pending && !c.Record.Enabled && (c.Confirmed() || c.Edited())
		if !m.inScope(c.Scope) {
			continue
		} else if switchedOff {
			skipped = append(skipped, Notice{c.Name + " was left out, because it is disabled.", "To confirm and enable it", confirmCommand(c)})
		} else if p, err := m.propose(s, c); err != nil {
			skipped = append(skipped, Notice{Text: fmt.Sprintf("%s was left out: %v", c.Name, err)})
		} else {
			proposals = append(proposals, p)
		}
	}
	return proposals, skipped, nil
}

func (m *Manager) propose(s *layers.Snapshot, c *connector.Connector) (*Proposal, error) {
	if s.Damage != nil {
		return nil, s.Damage
	}
	if err := requireValid(c); err != nil {
		return nil, err
	}
	written, err := registry.Unseal(m.Home, c.Key, c.Definition)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be shown: %w", c.Name, err)
	}
	p := &Proposal{Connector: c, Written: written, Cautions: cautions(&written, s.Root), snapshot: s}
	if c.Edited() {
		// The earlier definition only serves to show the change, and may not have been kept.
		if before, err := registry.KeptDefinition(m.Home, c.Key, c.Record.Confirmed); err == nil {
			p.Changes = definitionChanges(&before, &written)
		}
	}
	return p, nil
}

// Examine starts each proposal's server and lists its tools.
func (m *Manager) Examine(ctx context.Context, proposals ...*Proposal) error {
	const together = 8
	var servers errgroup.Group
	servers.SetLimit(together)
	for _, p := range proposals {
		servers.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if p.Listed, p.Unreachable = m.liveTools(ctx, p.snapshot, p.Connector); p.Unreachable == nil && !p.Unpinned {
				p.ToolChanges = m.toolChanges(p.Connector, p.Listed.Tools)
			}
			return ctx.Err()
		})
	}
	return servers.Wait()
}

// Confirmation is a connector as Confirm left it. It is safe to show.
type Confirmation struct {
	connector.View
	Changes     []FieldChange  `json:"changes,omitempty"`
	Cautions    []Caution      `json:"cautions,omitempty"`
	ToolChanges []ToolChange   `json:"toolChanges,omitempty"`
	Reached     bool           `json:"reached"`
	Pinned      bool           `json:"pinned"`
	Tools       []ToolStanding `json:"tools"`
	Notices     []Notice       `json:"notices,omitempty"`
}

// Confirm confirms and enables the definitions in the proposals, and pins the
// tools in them, in one write. An edit made since then stays unconfirmed.
func (m *Manager) Confirm(proposals ...*Proposal) ([]Confirmation, error) {
	if err := RequirePerson("confirm"); err != nil {
		return nil, err
	}
	err := m.update(func(tx *transaction) error {
		current := rowsOf(m.Snapshot())
		for _, p := range proposals {
			if err := m.confirm(tx, p, current[rowID{p.Connector.Key, p.Connector.Source}]); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	s := m.Snapshot()
	current := rowsOf(s)
	confirmations := make([]Confirmation, len(proposals))
	for i, p := range proposals {
		confirmations[i] = p.outcome(s, current[rowID{p.Connector.Key, p.Connector.Source}])
	}
	return confirmations, nil
}

type rowID struct {
	key    connector.Key
	source connector.Source
}

func rowsOf(s *layers.Snapshot) map[rowID]*connector.Connector {
	rows := map[rowID]*connector.Connector{}
	for _, c := range s.All {
		if id := (rowID{c.Key, c.Source}); rows[id] == nil {
			rows[id] = c
		}
	}
	return rows
}

func (m *Manager) confirm(tx *transaction, p *Proposal, now *connector.Connector) error {
	c := p.Connector
	if now == nil {
		return fmt.Errorf("%s went out of %s while you were looking at it, so nothing was confirmed", c.Name, c.File)
	}
	before, r := tx.record(c), tx.record(c)
	r.Confirm(c.Hash)
	if now.Hash != c.Hash && before.Pending { // it is all that holds back an import into the person's own file
		r.Enabled, r.Pending = before.Enabled, true
	}
	r.Confirmed = tx.KeepDefinition(c.Key, p.Written)
	p.Allow.apply(&r, p.Picked)
	if err := m.applyPins(&r, p); err != nil {
		return err
	}
	if now.Hash == c.Hash && now.Disabled && now.Source != connector.SourceMCPJSON {
		tx.enableInFile(now)
	}
	// tx.changeRecord would refuse a definition that has left its file meanwhile.
	if !reflect.DeepEqual(before, r) {
		tx.SetRecord(c.Key, r)
		tx.log("confirm", c.Key, fmt.Sprintf("%s, %s, trust %t, %d pins", c.Hash, r.Mode, r.Trust, len(r.Pins)))
	}
	if p.Allow == AllowPicked {
		tx.log("grant", c.Key, strings.Join(p.Picked, " "))
	}
	return nil
}

func (m *Manager) applyPins(r *connector.Record, p *Proposal) error {
	switch {
	case p.Unpinned:
		r.Pins, r.PinSet, r.Unpinned = nil, "", true
	case p.Listed != nil:
		return m.pin(r, p.Listed.Tools)
	case p.Allow != "" && runsUnasked(r) && r.Pins == nil && !r.Unpinned:
		return m.pin(r, nil) // no tool was seen, so each one will count as new
	}
	return nil
}

func (p *Proposal) outcome(s *layers.Snapshot, now *connector.Connector) Confirmation {
	if now == nil {
		now = p.Connector
	}
	done := Confirmation{View: now.View(), Changes: p.Changes, Cautions: p.Cautions, ToolChanges: p.ToolChanges, Reached: p.Listed != nil, Pinned: now.Pinned()}
	tell := func(notice *Notice) {
		if notice != nil {
			done.Notices = append(done.Notices, *notice)
		}
	}
	if now.Hash != p.Connector.Hash {
		tell(&Notice{now.Name + " was edited meanwhile. What you saw is confirmed; the edit is not.", "To look at the edit", hub.Command(now, "confirm")})
		return done
	}
	if p.Listed != nil {
		done.Tools = standings(s, now, p.Listed.Tools)
		for _, warning := range p.Listed.Warnings {
			tell(&Notice{Text: warning})
		}
	} else if p.Unreachable != nil {
		tell(&Notice{Text: p.Unreachable.Error()})
		tell(remedy(now, p.Unreachable))
		switch again := confirmCommand(now); {
		case now.Record.Unpinned:
		case len(now.Record.Pins) > 0:
			tell(&Notice{"It keeps its old pins.", "Once it can be reached", again})
		case now.Pinned():
			tell(&Notice{"No tool could be pinned, so none is listed or runs unasked yet.", "Once it can be reached", again})
		default:
			tell(&Notice{"No tool could be pinned.", "Once it can be reached", again})
		}
	}
	if now.Disabled {
		tell(&Notice{Text: fmt.Sprintf("%s stays disabled, because %s says so and is never written. Edit it there.", now.Name, now.File)})
	} else {
		tell(notReady(now))
	}
	return done
}
