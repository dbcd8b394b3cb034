// Package clients knows where other MCP clients keep their servers, and adds the
// gateway to their files or takes it out again.
package clients

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"dsh-mcp/internal/config"
	"dsh-mcp/internal/config/tree"
	"dsh-mcp/internal/connector"
)

// Client is one program that loads MCP servers.
type Client struct {
	ID, Title string

	userFiles    []string // the first that exists is in use, or else the first
	projectFiles []string // relative to a project's root
	holder       string   // the top-level key of its servers
	// entry writes the gateway in the client's dialect. Without it the client's
	// files are only read.
	entry func(Gateway) *tree.Node
}

// ClaudeCode is the client whose user file also holds its login. We change it
// only through its own command, and read it only when a person asks for its servers.
const ClaudeCode = "claude-code"

// All lists the clients, with their files for the current user.
func All() []Client {
	home, _ := os.UserHomeDir()
	apps, _ := os.UserConfigDir()
	dotConfig := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	under := func(dir string, names ...string) []string {
		for i, name := range names {
			names[i] = filepath.Join(dir, filepath.FromSlash(name))
		}
		return names
	}
	folder := func(variable, usual string) string { return cmp.Or(os.Getenv(variable), filepath.Join(home, usual)) }
	return []Client{
		{"cursor", "Cursor", under(home, ".cursor/mcp.json"), []string{".cursor/mcp.json"}, "mcpServers", plainEntry},
		{ClaudeCode, "Claude Code", under(folder("CLAUDE_CONFIG_DIR", ""), ".claude.json"), []string{".mcp.json"}, "mcpServers", typedEntry},
		{"claude-desktop", "Claude Desktop", under(apps, "Claude/claude_desktop_config.json"), nil, "mcpServers", plainEntry},
		{"vscode", "VS Code", under(apps, "Code/User/mcp.json"), []string{".vscode/mcp.json", ".mcp.json"}, "servers", typedEntry},
		{"codex", "Codex", under(folder("CODEX_HOME", ".codex"), "config.toml"), []string{".codex/config.toml"}, "mcp_servers", codexEntry},
		{"gemini", "Gemini CLI", under(folder("GEMINI_CLI_HOME", ""), ".gemini/settings.json"), []string{".gemini/settings.json"}, "mcpServers", plainEntry},
		{"opencode", "opencode", under(dotConfig, "opencode/opencode.json", "opencode/opencode.jsonc"), []string{"opencode.json", "opencode.jsonc"}, "mcp", opencodeEntry},
		{
			"windsurf", "Windsurf",
			append(under(home, ".codeium/windsurf/mcp_config.json", ".codeium/mcp_config.json"), under(dotConfig, "devin/mcp_config.json")...),
			[]string{".devin/mcp_config.json"},
			"mcpServers", plainEntry,
		},
		{ID: "cline", Title: "Cline", userFiles: []string{
			cmp.Or(os.Getenv("CLINE_MCP_SETTINGS_PATH"), filepath.Join(home, ".cline", "data", "settings", "cline_mcp_settings.json")),
			filepath.Join(apps, "Code", "User", "globalStorage", "saoudrizwan.claude-dev", "settings", "cline_mcp_settings.json"),
		}},
		{ID: "zed", Title: "Zed", projectFiles: []string{".zed/settings.json"}, userFiles: []string{
			filepath.Join(dotConfig, "zed", "settings.json"), filepath.Join(apps, "Zed", "settings.json"),
		}},
	}
}

// Installable lists the clients that the gateway can be added to.
func Installable() []Client {
	return slices.DeleteFunc(All(), func(c Client) bool { return !c.IsInstallable() })
}

// IsInstallable reports whether the gateway can be added to the client.
func (c *Client) IsInstallable() bool { return c.entry != nil }

// UserFile is the file that holds the client's servers for every project.
func (c *Client) UserFile() string { return c.userFiles[max(0, slices.IndexFunc(c.userFiles, exists))] }

// Files lists those of the client's files that exist. Root may be "".
func (c *Client) Files(root string) []string {
	files := slices.Clone(c.userFiles)
	for _, name := range c.projectFiles {
		if root != "" {
			files = append(files, filepath.Join(root, filepath.FromSlash(name)))
		}
	}
	return slices.DeleteFunc(files, func(path string) bool { return !exists(path) })
}

// IsUserFile reports whether path is one of the client's files for every project.
func (c *Client) IsUserFile(path string) bool { return slices.Contains(c.userFiles, path) }

// Read reads a client's file as an import would. A missing file has no servers.
func Read(path string) (*config.File, error) {
	data, err := config.ReadFile(path, config.MaxImportBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return config.ReadImport(path, data, config.ImportOptions{Scope: connector.ScopeUser})
}

// HoldsLogin reports whether path is a file that must not be opened unasked.
func (c *Client) HoldsLogin(path string) bool { return c.ID == ClaudeCode && path == c.UserFile() }

// holderIn is the path of the client's servers in a file. opencode 2 has them one level down.
func (c *Client) holderIn(root *tree.Node) []string {
	if servers := root.Get("mcp", "servers"); c.holder == "mcp" && servers.Is(tree.Map) && !servers.Get("type").IsScalar() {
		return []string{"mcp", "servers"}
	}
	return []string{c.holder}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
