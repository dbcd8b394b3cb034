package hub

import (
	"context"
	"strings"

	"dsh-mcp/internal/wire"
)

const bridgeCall = "mcp_bridge_call"

func argumentsOf(params wire.Object) []byte {
	if arguments := params.Get("arguments"); arguments != nil && string(arguments) != "null" {
		return arguments
	}
	return []byte("{}")
}

// routeTool works out which connector and tool a call names.
func (c *Call) routeTool(v *view) *wire.Error {
	s, name := c.session, c.Params.Text("name")
	c.arguments = argumentsOf(c.Params)
	switch {
	case name == "":
		return wire.Errorf(wire.InvalidParams, "tools/call needs the tool's name")
	case c.arguments[0] != '{':
		return wire.Errorf(wire.InvalidParams, "arguments must be an object")
	case name == bridgeCall && v.only == "":
		return c.routeBridged()
	}
	if inv := s.inventory.Load(); inv != nil {
		if e := inv.byName[name]; e != nil && e.connector != "" {
			c.connector, c.subject = e.connector, e.tool.Name
			return nil
		}
	}
	var ok bool
	if c.connector, c.subject, ok = s.naming().split(v, name); !ok {
		return wire.Errorf(wire.InvalidParams, "unknown tool %.80q", name)
	}
	return nil
}

func (c *Call) routeBridged() *wire.Error {
	c.bridged = true
	bridge, _ := wire.ParseObject(c.arguments)
	if problem := wire.Ambiguity(bridge); problem != nil {
		return problem
	}
	c.connector, c.subject, c.arguments = bridge.Text("connector"), bridge.Text("tool"), argumentsOf(bridge)
	if c.connector == "" || c.subject == "" || c.arguments[0] != '{' {
		return wire.Errorf(wire.InvalidParams, `%s needs "connector" and "tool" as strings, and "arguments" as an object`, bridgeCall)
	}
	return nil
}

// routeToolPatiently also finds a name that only the table knows, for a client
// that calls before it lists.
func (c *Call) routeToolPatiently(ctx context.Context) *wire.Error {
	s := c.session
	v := s.current()
	if name := c.Params.Text("name"); hasHashSuffix(name) {
		if s.takeInventory(v).byName[name] == nil {
			v = s.listable(ctx)
			s.takeInventory(v)
		}
	}
	return c.routeTool(v)
}

// split reads <connector>__<rest>. Names that are not listed are read this way,
// so that a call to one meets the decision and learns the real reason.
func (n naming) split(v *view, name string) (connector, rest string, ok bool) {
	if v.only != "" {
		return v.only, name, true
	}
	if name, ok = strings.CutPrefix(name, n.prefix); !ok {
		return "", "", false
	}
	// A connector's name may itself hold "__". The longest one owns the name.
	for end := min(len(name)-len(separator), longestConnector); end > 0; end-- {
		if strings.HasPrefix(name[end:], separator) && v.Lookup(name[:end]) != nil {
			return name[:end], name[end+len(separator):], true
		}
	}
	return strings.Cut(name, separator)
}
