package hub

import (
	"context"
	"maps"
	"strconv"
	"sync"
	"weak"

	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/search"
	"dsh-mcp/internal/store/pins"
	"dsh-mcp/internal/upstream"
	"dsh-mcp/internal/wire"
)

// inventory is every tool that a session may know of, folded or not. It never
// changes, and sessions that see the same tools share it and its search index.
type inventory struct {
	entries []*entry
	groups  map[string][]*entry // by connector, for those whose tools are known
	byName  map[string]*entry
	index   func() *search.Index
}

// entry is one tool under the name that the agent knows it by.
type entry struct {
	name      string
	connector string          // empty for one of the host's own
	tool      *connector.Tool // as the agent sees it
	listed    *connector.Tool // as its server last listed it
}

// appendDefinition adds the server's own definition, with our name in it.
func (e *entry) appendDefinition(dst []byte, modern bool) []byte {
	var room [2][8]wire.Member
	fields := wire.ReadObject(room[0][:], e.tool.Raw)
	// A legacy client drops the whole list over a result that is not an object.
	if schema := fields.Get("outputSchema"); schema != nil && !modern && wire.ReadObject(room[1][:], schema).Text("type") != "object" {
		fields = fields.Without("outputSchema")
	}
	return fields.Set("name", wire.Quote(e.name)).Append(dst)
}

func (e *entry) size() int { return e.tool.Size - len(e.tool.Name) + len(e.name) }

type nativeTools struct {
	tools  []connector.Tool
	digest string
}

// SetNative names the host's own folded tools, so that tool_discover finds them
// and tool_activate takes them.
func (s *Session) SetNative(tools []connector.Tool) {
	fingerprints := make([]string, len(tools))
	for i := range tools {
		fingerprints[i] = tools[i].Fingerprint
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.native = nativeTools{tools, connector.Digest(fingerprints...)}
}

// InputSchema returns the schema of a tool as the session lists it, or nil.
func (s *Session) InputSchema(ctx context.Context, name string) []byte {
	inv := s.inventory.Load()
	if inv == nil {
		inv = s.takeInventory(s.listable(ctx))
	}
	e := inv.byName[name]
	if e == nil {
		return nil
	}
	fields, _ := wire.ParseObject(e.tool.Raw)
	return fields.Get("inputSchema")
}

func (s *Session) takeInventory(v *view) *inventory {
	s.mu.Lock()
	native := s.native
	s.mu.Unlock()
	naming := s.naming()
	parts := []string{naming.plain("", ""), native.digest}
	catalogs := make([]*upstream.Catalog, len(v.ready))
	for i, c := range v.ready {
		if catalogs[i] = v.bindings[c.Name].catalog(); catalogs[i] != nil {
			parts = append(parts, c.Name, c.Hash, catalogs[i].Digest, strconv.FormatBool(c.Pinned()), c.Record.PinSet, strconv.Itoa(len(c.Record.Denied)))
			parts = append(parts, c.Record.Denied...)
		}
	}
	digest := connector.Digest(parts...)

	h := s.hub
	h.mu.Lock()
	inv := h.inventories[digest].Value()
	h.mu.Unlock()
	if inv == nil {
		inv = h.buildInventory(v, naming, catalogs, native.tools)
		h.mu.Lock()
		maps.DeleteFunc(h.inventories, func(_ string, p weak.Pointer[inventory]) bool { return p.Value() == nil })
		h.inventories[digest] = weak.Make(inv)
		h.mu.Unlock()
	}
	s.inventory.Store(inv)
	return inv
}

func (h *Hub) buildInventory(v *view, naming naming, catalogs []*upstream.Catalog, native []connector.Tool) *inventory {
	inv := &inventory{groups: map[string][]*entry{}}
	for i, c := range v.ready {
		if catalogs[i] != nil {
			inv.groups[c.Name] = h.visibleTools(c, catalogs[i])
			inv.entries = append(inv.entries, inv.groups[c.Name]...)
		}
	}
	inv.byName = make(map[string]*entry, len(inv.entries))
	// Plain names are given out first, so that no hashed name can take one.
	for _, e := range inv.entries {
		name := naming.plain(e.connector, e.tool.Name)
		if owner, _, _ := naming.split(v, name); owner == e.connector && naming.acceptable(name) {
			e.name, inv.byName[name] = name, e
		}
	}
	for _, e := range inv.entries {
		for attempt := 0; e.name == ""; attempt++ {
			if name := naming.hashed(e.connector, e.tool.Name, attempt); inv.byName[name] == nil {
				e.name, inv.byName[name] = name, e
			}
		}
	}
	for i := range native {
		if tool := &native[i]; inv.byName[tool.Name] == nil {
			e := &entry{name: tool.Name, tool: tool, listed: tool}
			inv.entries, inv.byName[e.name] = append(inv.entries, e), e
		}
	}
	entries := inv.entries
	inv.index = sync.OnceValue(func() *search.Index {
		documents := make([]search.Document, len(entries))
		var fields wire.Object
		for i, e := range entries {
			fields = wire.ReadObject(fields, e.tool.Raw)
			documents[i] = search.Document{
				Connector: e.connector, Name: e.tool.Name, Title: fields.Text("title"), Description: fields.Text("description"), InputSchema: fields.Get("inputSchema"),
			}
		}
		return search.NewIndex(documents)
	})
	return inv
}

// visibleTools leaves out denied tools and, until a person accepts them, new
// ones. A changed tool is shown as it was pinned, so that a new description
// reaches the model only after a person has read it.
func (h *Hub) visibleTools(c *connector.Connector, catalog *upstream.Catalog) []*entry {
	pinned := sync.OnceValue(func() *upstream.Catalog {
		tools, _ := pins.Load(h.home, c.Record.PinSet) // without them, changed tools stay hidden
		return &upstream.Catalog{Tools: tools}
	})
	entries := make([]*entry, 0, len(catalog.Tools))
	for i := range catalog.Tools {
		listed := &catalog.Tools[i]
		shown := listed
		if c.ToolChanged(listed) {
			shown = pinned().Tool(listed.Name)
		}
		if shown != nil && !c.Denies(listed.Name) {
			entries = append(entries, &entry{connector: c.Name, tool: shown, listed: listed})
		}
	}
	return entries
}
