package config

import (
	"slices"

	"dsh-mcp/internal/config/tree"
)

// Another client's file is edited like a layer, except that what goes in is
// already in that client's dialect.

// Root is the top of the document's tree, for reading.
func (d *Document) Root() *tree.Node { return d.document.Root }

// Source is the entry as its file has it, for reading.
func (e *Entry) Source() *tree.Node { return e.node }

// Reset replaces the whole document.
func (d *Document) Reset(data []byte) error {
	r, err := read(d.path, data, nil)
	if err == nil {
		d.reader = r
	}
	return err
}

// Graft puts members into the map at path, as they are, each in the place of any
// with its key. It makes the last map of the path if that is missing.
func (d *Document) Graft(path []string, nodes ...*tree.Node) error {
	root, key := d.Root(), path[len(path)-1]
	parent, holder := root.Get(path[:len(path)-1]...), root.Get(path...)
	var errs []error
	switch {
	case holder == nil && parent == root:
		errs = append(errs, addToRoot(d.document, tree.NewMap(key, nodes...)))
	case holder.Is(tree.Null):
		errs = append(errs, d.document.Replace(parent, holder, tree.NewMap(key, nodes...)))
	case !holder.Is(tree.Map) || holder.Key != key:
		return &Fault{File: d.path, Field: key, Problem: "must be an object under exactly this key; correct it by hand"}
	default:
		var added []*tree.Node
		for _, n := range nodes {
			if at := slices.IndexFunc(holder.Items, func(old *tree.Node) bool { return old.Key == n.Key }); at >= 0 {
				errs = append(errs, d.document.Replace(holder, holder.Items[at], n))
			} else {
				added = append(added, n)
			}
		}
		errs = append(errs, d.document.Append(holder, added...))
	}
	want := d.summaries()
	for _, n := range nodes {
		want[n.Key] = anySummary
	}
	return d.commit(want, errs...)
}

// Prune removes a top-level key whose map is empty.
func (d *Document) Prune(key string) error {
	holder := d.Root().Get(key)
	if !holder.Is(tree.Map) || len(holder.Items) > 0 {
		return nil
	}
	return d.commit(d.summaries(), d.document.Remove(d.Root(), holder))
}
