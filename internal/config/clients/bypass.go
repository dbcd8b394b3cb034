package clients

// Bypass is a file whose servers a client starts itself, beside the gateway.
type Bypass struct {
	Client  string   `json:"client"`
	Title   string   `json:"title"`
	File    string   `json:"file"`
	Project bool     `json:"project"` // the file is the project's, which install --adopt leaves alone
	Servers []string `json:"servers"`
}

// Bypasses lists what the clients that have the gateway also load around it.
// Files that cannot be read are left to their clients to report.
func Bypasses(receipts, root string) []Bypass {
	var all []Bypass
	for _, c := range All() {
		installed := c.ID == ClaudeCode && exists((&Setup{Client: c, Receipts: receipts}).kept(receiptName))
		var found []Bypass
		for _, path := range c.Files(root) {
			if c.HoldsLogin(path) {
				continue
			}
			file, err := Read(path)
			if err != nil {
				continue
			}
			bypass := Bypass{Client: c.ID, Title: c.Title, File: path, Project: !c.IsUserFile(path)}
			for _, e := range file.Entries {
				if e.IsGateway() {
					installed = true
				} else if !e.Disabled {
					bypass.Servers = append(bypass.Servers, e.OriginalName)
				}
			}
			if len(bypass.Servers) > 0 {
				found = append(found, bypass)
			}
		}
		if installed {
			all = append(all, found...)
		}
	}
	return all
}
