package manage

import (
	"dsh-mcp/internal/config"
	"dsh-mcp/internal/config/clients"
	"dsh-mcp/internal/connector"
)

// ClientFile is a preview of the servers in one file of an installed client.
type ClientFile struct {
	Client     string          `json:"client"`
	Title      string          `json:"title"`
	File       string          `json:"file"`
	Scope      connector.Scope `json:"scope"`             // the one that matches the file's reach
	Unopened   bool            `json:"unopened,omitzero"` // it also holds a login
	Connectors []Imported      `json:"connectors"`
	Faults     []*config.Fault `json:"faults"`
}

// ClientFiles finds the files in which clients keep servers, for this user and
// this project. It changes nothing.
func (m *Manager) ClientFiles() []ClientFile {
	s := m.Snapshot()
	seen := map[string]bool{}
	for _, layer := range s.Layers {
		seen[layer.File] = true
	}
	var found []ClientFile
	for _, client := range clients.All() {
		for _, path := range client.Files(m.Place.Root) {
			if seen[path] {
				continue
			}
			seen[path] = true
			f := ClientFile{Client: client.ID, Title: client.Title, File: path, Scope: connector.ScopeProject, Unopened: client.HoldsLogin(path)}
			if client.IsUserFile(path) {
				f.Scope = connector.ScopeUser
			}
			var report ImportReport
			if !f.Unopened {
				file, err := clients.Read(path)
				if err != nil {
					file, report.Faults = &config.File{}, []*config.Fault{config.AsFault(path, err)}
				}
				for _, e := range report.sift(path, file, s.Settings, f.Scope) {
					row := connector.Row{Key: m.Place.Key(f.Scope, e.Name), File: path, Definition: e.Definition}
					f.Connectors = append(f.Connectors, describeImport(connector.Join(row, &connector.Record{Pending: true}), &e))
				}
			}
			if f.Faults = report.Faults; f.Unopened || len(f.Connectors)+len(f.Faults) > 0 {
				found = append(found, f)
			}
		}
	}
	return found
}
