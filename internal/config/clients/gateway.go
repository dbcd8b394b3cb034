package clients

import (
	"runtime"

	"dsh-mcp/internal/config/tree"
	"dsh-mcp/internal/shell"
)

// EntryName is what the gateway is called in a client.
const EntryName = shell.Program

// Gateway is how a client starts us.
type Gateway struct {
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
}

func plainEntry(g Gateway) *tree.Node {
	return tree.NewMap(EntryName, tree.NewString("command", g.Command), tree.NewStrings("args", g.Args), tree.NewPairs("env", g.Env))
}

func typedEntry(g Gateway) *tree.Node {
	return tree.NewMap(EntryName, append([]*tree.Node{tree.NewString("type", "stdio")}, plainEntry(g).Items...)...)
}

func codexEntry(g Gateway) *tree.Node {
	entry := plainEntry(g)
	if runtime.GOOS == "linux" { // Codex passes neither on, and the keyring is found through them
		entry.Items = append(entry.Items, tree.NewStrings("env_vars", []string{"DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"}))
	}
	return entry
}

func opencodeEntry(g Gateway) *tree.Node {
	return tree.NewMap(EntryName,
		tree.NewString("type", "local"),
		tree.NewStrings("command", append([]string{g.Command}, g.Args...)),
		tree.NewPairs("environment", g.Env),
	)
}
