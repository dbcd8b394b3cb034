package hub

import (
	"bytes"
	"cmp"
	"context"
	"hash/maphash"
	"slices"
	"strconv"

	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/wire"
)

// folding is a session's choice of which connectors to list. It is made once for
// each connector, because a list that changes spoils the model's prompt cache.
type folding struct {
	expose connector.Expose
	budget int
	folded map[string]bool
}

// Cost is what one connector's tools take up in the model's context: the bytes
// of their names, descriptions and input schemas.
type Cost struct {
	Connector string `json:"connector"`
	Tools     int    `json:"tools"`
	Bytes     int    `json:"bytes"`
	Folded    bool   `json:"folded"`

	mode connector.Expose
}

// Exposure is what a session lists, and what folding saves.
type Exposure struct {
	Expose      connector.Expose `json:"expose"`
	Budget      int              `json:"budgetBytes"`
	Connectors  []Cost           `json:"connectors"` // those whose tools are known
	ListedBytes int              `json:"listedBytes"`
	SavedBytes  int              `json:"savedBytes"`
}

// Exposure works from the catalogs at hand, and starts no server.
func (s *Session) Exposure() Exposure {
	v := s.current()
	return s.exposure(v, s.takeInventory(v))
}

func (s *Session) exposure(v *view, inv *inventory) Exposure {
	e := Exposure{Expose: cmp.Or(s.options.Expose, v.Settings.Expose), Budget: v.Settings.ToolBudgetBytes, Connectors: []Cost{}}
	for _, c := range v.ready {
		if entries, known := inv.groups[c.Name]; known {
			cost := Cost{Connector: c.Name, Tools: len(entries), mode: cmp.Or(c.Definition.Expose, e.Expose)}
			for _, entry := range entries {
				cost.Bytes += entry.size()
			}
			e.Connectors = append(e.Connectors, cost)
		}
	}
	if v.only == "" { // else there is no bridge to reach a folded tool by
		s.fold(&e)
		e.ListedBytes = ownToolBytes()
	}
	for _, cost := range e.Connectors {
		if cost.Folded {
			e.SavedBytes += cost.Bytes
		} else {
			e.ListedBytes += cost.Bytes
		}
	}
	return e
}

func (s *Session) fold(e *Exposure) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.folding.expose != e.Expose || s.folding.budget != e.Budget {
		s.folding = folding{e.Expose, e.Budget, map[string]bool{}}
	}
	room := e.Budget - ownToolBytes() - foldedNoteBytes
	var open []*Cost
	for i := range e.Connectors {
		cost := &e.Connectors[i]
		folded, chosen := s.folding.folded[cost.Connector]
		switch {
		case cost.mode == connector.ExposeEager || cost.mode == connector.ExposeLazy:
			cost.Folded = cost.mode == connector.ExposeLazy
		case chosen:
			cost.Folded = folded
		default:
			open = append(open, cost)
			continue
		}
		if !cost.Folded {
			room -= cost.Bytes
		}
	}
	if len(open) == 0 {
		return
	}
	// The most used go in first. Among equals the small ones do, so more fit.
	uses := s.hub.usage.totals()
	slices.SortStableFunc(open, func(a, b *Cost) int {
		return cmp.Or(cmp.Compare(uses[b.Connector], uses[a.Connector]), a.Bytes-b.Bytes)
	})
	for _, cost := range open {
		if cost.Folded = cost.Bytes > room; !cost.Folded {
			room -= cost.Bytes
		}
		s.folding.folded[cost.Connector] = cost.Folded
	}
}

// listing is the tools that are in a session's list, and what it is told of the rest.
type listing struct {
	entries []*entry
	folded  []Cost
	digest  string
}

func (s *Session) listing(v *view) listing {
	inv := s.takeInventory(v)
	exposure := s.exposure(v, inv)
	var l listing
	var sum maphash.Hash
	sum.SetSeed(s.hub.seed)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, cost := range exposure.Connectors {
		if cost.Folded {
			l.folded = append(l.folded, cost)
		}
		if cost.Folded && len(s.activated) == 0 {
			continue
		}
		for _, e := range inv.groups[cost.Connector] {
			if !cost.Folded || s.activated[e.name] {
				l.entries = append(l.entries, e)
				_, _ = sum.WriteString(e.name)
				_, _ = sum.WriteString(e.tool.Fingerprint)
			}
		}
	}
	_, _ = sum.WriteString(foldedNote(l.folded))
	l.digest = strconv.FormatUint(sum.Sum64(), 16)
	return l
}

// Tools returns the definitions in the session's list, ours first, and a digest
// that changes when they do. It waits briefly for servers never listed before.
func (s *Session) Tools(ctx context.Context) (definitions [][]byte, digest string) {
	result, digest := s.toolList(ctx, false)
	return wire.Elements(result.Fields.Get("tools")), digest
}

// toolList writes the list straight into its reply, since it can run to megabytes.
func (s *Session) toolList(ctx context.Context, modern bool) (reply wire.Reply, digest string) {
	v := s.listable(ctx)
	l := s.listing(v)
	const open = `{"tools":`
	list, size := []byte(open+"["), len("]}")
	if v.only == "" {
		list = append(list, bytes.Join(ownDefinitions(foldedNote(l.folded)), []byte(","))...)
	}
	for _, e := range l.entries {
		size += len(e.tool.Raw) + len(e.name)
	}
	list = slices.Grow(list, size)
	for _, e := range l.entries {
		if list[len(list)-1] != '[' {
			list = append(list, ',')
		}
		list = e.appendDefinition(list, modern)
	}
	list = append(list, "]}"...)
	s.remember(toolsChanged, l.digest)
	return wire.Reply{Result: list, Fields: wire.Object{}.With("tools", list[len(open):len(list)-1])}, l.digest
}
