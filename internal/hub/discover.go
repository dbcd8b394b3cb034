package hub

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/search"
	"dsh-mcp/internal/wire"
)

const (
	defaultHits = 5
	mostHits    = 200
	// browseHits is the default with no query, when there are no schemas to fit.
	browseHits = 50
	// replyBytes keeps a default reply under 4 KB once it is quoted as text.
	replyBytes = 3800
)

// Found is one tool that a search found.
type Found struct {
	Name      string          `json:"name"` // as the session lists it
	Connector string          `json:"connector"`
	Tool      string          `json:"tool"`
	Summary   string          `json:"summary"`
	Score     float64         `json:"-"`
	Shown     *connector.Tool `json:"-"` // its definition, as the agent sees it

	InputSchema jsontext.Value `json:"inputSchema,omitzero"`
}

// Discover ranks the tools that the session may know of, best first. With no
// query they come in the order of their connectors, the host's own first.
func (s *Session) Discover(ctx context.Context, query string, limit int) []Found {
	v := s.listable(ctx)
	inv := s.takeInventory(v)
	var hits []search.Hit
	if strings.TrimSpace(query) != "" {
		hits = inv.index().Search(query, limit, nil)
	} else {
		for _, native := range []bool{true, false} {
			for i, e := range inv.entries {
				if (e.connector == "") == native && len(hits) < limit {
					hits = append(hits, search.Hit{Doc: i})
				}
			}
		}
	}
	found := make([]Found, len(hits))
	for i, hit := range hits {
		e := inv.entries[hit.Doc]
		fields, _ := wire.ParseObject(e.tool.Raw)
		found[i] = Found{
			Name: e.name, Connector: e.connector, Tool: e.tool.Name, Score: hit.Score, Shown: e.tool, InputSchema: fields.Get("inputSchema"),
			Summary: search.Summary(cmp.Or(fields.Text("description"), fields.Text("title")), v.Settings.LazyDescriptionLimit),
		}
	}
	return found
}

func discover(ctx context.Context, s *Session, arguments wire.Object) wire.Reply {
	query := strings.TrimSpace(arguments.Text("query"))
	asked, _ := strconv.ParseFloat(strings.Trim(string(arguments.Get("limit")), `"`), 64)
	limit := defaultHits
	if asked >= 1 {
		limit = int(min(asked, mostHits))
	} else if query == "" {
		limit = browseHits
	}
	reply := struct {
		Tools []Found `json:"tools"`
		Total int     `json:"total"`
		Next  string  `json:"next"`
	}{Tools: s.Discover(ctx, query, limit), Total: len(s.inventory.Load().entries)}
	reply.Next = "Call a tool with mcp_bridge_call {connector, tool, arguments}. tool_activate gives any tool's full definition."
	if s.options.DSH {
		reply.Next = "tool_activate {tool: name} adds a tool to your list. mcp_bridge_call calls a connector's tool at once."
	}

	room := replyBytes - quotedSize(wire.Quote(reply.Next)) - len(`{"tools":[],"total":00000,"next":}`)
	schemas := make([][]byte, len(reply.Tools))
	for i := range reply.Tools {
		hit := &reply.Tools[i]
		schemas[i], hit.InputSchema = hit.InputSchema, nil
		if room -= quotedSize(wire.Marshal(hit)) + 1; room < 0 && i > 0 && asked < 1 {
			reply.Tools = reply.Tools[:i]
			break
		}
	}
	for i := 0; i < len(reply.Tools) && query != ""; i++ {
		if asked >= 1 && i == 0 {
			room = max(room, replyBytes/2) // a long list still lets the best hit be called
		}
		schema := fitSchema(schemas[i], room, i == 0)
		if schema == nil {
			break
		}
		reply.Tools[i].InputSchema = schema
		room -= quotedSize(schema) + len(`,\"inputSchema\":`)
	}
	return jsonReply(reply)
}

// quotedSize is the size of JSON once it is the text of a content block.
func quotedSize(data []byte) int {
	return len(data) + strings.Count(string(data), `"`) + strings.Count(string(data), `\`)
}

// fitSchema returns the schema if it fits in room, or nil. For the best hit it
// gives up prose, then nested detail, rather than the whole.
func fitSchema(schema []byte, room int, best bool) []byte {
	if schema == nil {
		schema = []byte(`{"type":"object"}`)
	}
	if quotedSize(schema) <= room {
		return schema
	}
	for _, depth := range []int{8, 2, 1} {
		if !best {
			break
		}
		if outline := outlineSchema(schema, depth); quotedSize(outline) <= room {
			return outline
		}
	}
	return nil
}

// outlineSchema keeps the keywords that say what to send, down to depth.
func outlineSchema(schema []byte, depth int) []byte {
	fields, err := wire.ParseObject(schema)
	if err != nil {
		return schema
	}
	outline := wire.Object{}
	for _, m := range fields {
		switch keyword := string(m.Name); {
		case keyword == "type" || depth > 0 && (keyword == "required" || keyword == "enum" || keyword == "const" || keyword == "$ref"):
		case depth == 0:
			continue
		case keyword == "properties" || depth > 2 && (keyword == "$defs" || keyword == "definitions"):
			members, _ := wire.ParseObject(m.Value)
			for i := range members {
				members[i].Value = outlineSchema(members[i].Value, depth-1)
			}
			m.Value = members.JSON()
		case keyword == "items":
			m.Value = outlineSchema(m.Value, depth-1)
		case keyword == "anyOf" || keyword == "oneOf" || keyword == "allOf":
			choices := wire.Elements(m.Value)
			for i := range choices {
				choices[i] = outlineSchema(choices[i], depth-1)
			}
			m.Value = wire.Array(choices)
		default:
			continue
		}
		outline = append(outline, m)
	}
	return outline.JSON()
}

func activate(ctx context.Context, s *Session, arguments wire.Object) wire.Reply {
	name := arguments.Text("tool")
	e := s.takeInventory(s.listable(ctx)).find(name)
	if e == nil {
		return misuse("No one tool is named %.80q. Use a name from tool_discover.", name)
	}
	status, next := "found", "Call it with mcp_bridge_call."
	if s.options.DSH {
		s.mu.Lock()
		status, next = "activated", "It is in your tool list from the next step."
		if s.activated[e.name] {
			status = "already"
		}
		s.activated[e.name] = true
		s.mu.Unlock()
		s.changed()
	}
	definition, _ := wire.ParseObject(e.appendDefinition(nil, true))
	reply := wire.Object{}.With("ok", []byte("true")).With("status", wire.Quote(status)).With("next", wire.Quote(next)).
		With("connector", wire.Quote(e.connector)).With("tool", wire.Quote(e.tool.Name))
	return wire.ToolText(string(append(reply, definition.Without("ok", "status", "next", "connector", "tool")...).JSON()), false)
}

// find takes a listed name, or any other spelling that only one tool has.
func (inv *inventory) find(name string) (found *entry) {
	if e := inv.byName[name]; e != nil {
		return e
	}
	for _, e := range inv.entries {
		if e.tool.Name == name || e.connector+separator+e.tool.Name == name {
			if found != nil {
				return nil
			}
			found = e
		}
	}
	return found
}

// Activated reports whether tool_activate has added the tool to this session.
func (s *Session) Activated(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.activated[name]
}
