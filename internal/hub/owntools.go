package hub

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"dsh-mcp/internal/policy"
	"dsh-mcp/internal/upstream"
	"dsh-mcp/internal/wire"
)

// ownTool is one of the five that every session has. None changes what is allowed.
type ownTool struct {
	name        string
	description string
	properties  string
	required    string
	run         func(ctx context.Context, s *Session, arguments wire.Object) wire.Reply // nil for the bridge, which is routed
}

const discoverTool = "tool_discover"

// The texts are short because they are sent with every model request.
func ownTools() []ownTool {
	return []ownTool{
		{"mcp_registry_status", "Show this session's MCP connectors: state, health and what is allowed.", ``, ``, registryStatus},
		{
			"mcp_bridge_list_tools", "List one connector's tools with their input schemas, and whether each would run.",
			`"connector":{"type":"string"},"cursor":{"type":"string"}`, `"connector"`, bridgeListTools,
		},
		{
			bridgeCall, "Call any connector's tool, listed or not. On needs_review it did not run: show the person the hint.",
			`"connector":{"type":"string"},"tool":{"type":"string"},"arguments":{"type":"object"}`, `"connector","tool"`, nil,
		},
		{
			discoverTool, "Search all tools by what you want to do. Top hits include their input schema.",
			`"query":{"type":"string"},"limit":{"type":"integer"}`, ``, discover,
		},
		{"tool_activate", "Get the full definition of a tool that tool_discover named.", `"tool":{"type":"string"}`, `"tool"`, activate},
	}
}

func (t *ownTool) schema() string {
	if t.required == "" {
		return `{"type":"object","properties":{` + t.properties + `}}`
	}
	return `{"type":"object","properties":{` + t.properties + `},"required":[` + t.required + `]}`
}

func ownToolBytes() (size int) {
	for _, t := range ownTools() {
		size += len(t.name) + len(t.description) + len(t.schema())
	}
	return size
}

func ownDefinitions(note string) (definitions [][]byte) {
	for _, t := range ownTools() {
		if t.name == discoverTool {
			t.description += note
		}
		definition := wire.Object{}.With("name", wire.Quote(t.name)).With("description", wire.Quote(t.description)).With("inputSchema", []byte(t.schema()))
		if t.run != nil {
			definition = definition.With("annotations", []byte(`{"readOnlyHint":true}`))
		}
		definitions = append(definitions, definition.JSON())
	}
	return definitions
}

func (s *Session) ownTool(name string) *ownTool {
	for _, t := range ownTools() {
		if t.name == name && s.options.Only == "" {
			return &t
		}
	}
	return nil
}

const foldedNoteBytes = 800

// foldedNote tells the model what it cannot see in its list.
func foldedNote(folded []Cost) string {
	var names []string
	for i, size := 0, 0; i < len(folded); i++ {
		if size += len(folded[i].Connector) + 2; size > foldedNoteBytes-100 {
			names = append(names, fmt.Sprintf("and %d more", len(folded)-i))
			break
		}
		names = append(names, folded[i].Connector)
	}
	if len(names) == 0 {
		return ""
	}
	return " These connectors are folded, so their tools are found only here: " + strings.Join(names, ", ") + "."
}

func jsonReply(value any) wire.Reply { return wire.ToolText(string(wire.Marshal(value)), false) }

func misuse(format string, args ...any) wire.Reply {
	return wire.ToolText(string(wire.Marshal(map[string]any{"ok": false, "status": "unknown", "reason": fmt.Sprintf(format, args...)})), true)
}

func registryStatus(_ context.Context, s *Session, _ wire.Object) wire.Reply {
	return wire.ToolText(string(s.Report()), false)
}

// Report is the public view and health of the session's connectors, and its project.
func (s *Session) Report() jsontext.Value {
	v := s.current()
	status := struct {
		OK         bool     `json:"ok"`
		Enabled    bool     `json:"enabled"`
		Damaged    bool     `json:"damaged,omitzero"`
		Reason     string   `json:"reason,omitempty"`
		Project    string   `json:"project"`
		Profile    string   `json:"profile,omitempty"`
		Connectors []Status `json:"connectors"`
	}{OK: v.Damage == nil, Enabled: v.Settings.Enabled, Project: v.Root, Profile: v.Profile, Connectors: s.Status()}
	if v.Damage != nil {
		status.Damaged, status.Reason = true, v.Damage.Error()
	}
	return wire.Marshal(status)
}

// pageBytes keeps a page below the size at which hosts cut a result short.
const pageBytes = 40 << 10

type bridgedTool struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	InputSchema jsontext.Value `json:"inputSchema,omitzero"`
	Annotations jsontext.Value `json:"annotations,omitzero"`
	WouldRun    bool           `json:"wouldRun"`
	Code        policy.Code    `json:"code,omitempty"`
}

func bridgeListTools(ctx context.Context, s *Session, arguments wire.Object) wire.Reply {
	name := arguments.Text("connector")
	v, catalog, verdict := s.catalogOf(ctx, name)
	if verdict != nil {
		return verdict.reply()
	}
	entries := s.takeInventory(v).groups[name]
	start, err := strconv.Atoi("0" + arguments.Text("cursor"))
	if err != nil || start > len(entries) {
		return misuse("That cursor is unknown. Start again without one.")
	}
	page := struct {
		OK           bool          `json:"ok"`
		Connector    string        `json:"connector"`
		Instructions string        `json:"instructions,omitempty"`
		Tools        []bridgedTool `json:"tools"`
		NextCursor   string        `json:"nextCursor,omitempty"`
	}{OK: true, Connector: name}
	if start == 0 {
		page.Instructions = catalog.Info.Instructions
	}
	size := 0
	for i, e := range entries[start:] {
		if size += len(e.tool.Raw); size > pageBytes && i > 0 {
			page.NextCursor = strconv.Itoa(start + i)
			break
		}
		fields, _ := wire.ParseObject(e.tool.Raw)
		decision := Predict(v.Snapshot, v.Lookup(name), e.tool.Name, e.listed)
		page.Tools = append(page.Tools, bridgedTool{
			e.tool.Name, fields.Text("description"), fields.Get("inputSchema"), fields.Get("annotations"), decision.Outcome == policy.Run, decision.Code,
		})
	}
	return jsonReply(page)
}

// catalogOf returns a ready connector's tools, starting it if they are unknown.
func (s *Session) catalogOf(ctx context.Context, name string) (*view, *upstream.Catalog, *Verdict) {
	var cause error
	for tried := false; ; tried = true {
		v := s.current()
		c, b := v.lookup(name), v.bindings[name]
		if b != nil {
			if catalog := b.catalog(); catalog != nil {
				return v, catalog, nil
			}
		}
		decision := policy.AdmitUnasked(v.Facts(c, ""))
		if decision.Outcome == policy.Run && b != nil && !tried {
			cause = b.visit(ctx, func(*upstream.Link) {})
			continue
		} else if decision.Outcome == policy.Run {
			decision.Code = policy.ConnectorUnavailable
		}
		verdict := newVerdict(name, "", policy.Refuse, decision.Code, cause)
		verdict.Hint = hint(v.Place, verdict, c, cause)
		return nil, nil, verdict
	}
}
