package registry

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/safefile"
	"dsh-mcp/internal/store"
)

// ErrNoSnapshot means that there is no snapshot to restore, or none of that name.
var ErrNoSnapshot = errors.New("no such snapshot")

// Snapshots lists the snapshots, highest generation first.
func Snapshots(h store.Home) []Snapshot { return listSnapshots(h) }

// Load reads the snapshot.
func (s Snapshot) Load(h store.Home) (*Registry, error) {
	if s.Name == EmptySnapshot {
		return newRegistry(emptyDocument())
	}
	data, err := safefile.Read(h.Data(s.Name), maxFileSize)
	if err != nil {
		return nil, err
	}
	r, err := parse(data)
	if err != nil {
		return nil, fmt.Errorf("the snapshot %s is damaged: %w", s.Name, err)
	}
	return r, nil
}

// EmptySnapshot names the registry with nothing in it, which can always be restored.
const EmptySnapshot = "empty"

// Rollback is a restore that has been prepared, for a person to look at.
type Rollback struct {
	Snapshot Snapshot
	Restored *Registry
	Current  *Registry // nil if it is damaged
	Damage   error

	home    store.Home
	seen    []byte // registry.json when Current was read
	pending []keyedRecord
}

type keyedRecord struct {
	key    connector.Key
	record connector.Record
}

// PlanRollback picks a snapshot by its file name or generation. With no name it
// takes the newest that can be read. It writes nothing.
func PlanRollback(h store.Home, name string) (*Rollback, error) {
	plan := &Rollback{home: h}
	plan.Current, plan.seen, plan.Damage = load(h)
	candidates := []Snapshot{{Name: EmptySnapshot}}
	if name != EmptySnapshot {
		candidates = listSnapshots(h)
	}
	err := ErrNoSnapshot
	for _, snapshot := range candidates {
		if name != "" && filepath.Base(name) != snapshot.Name && name != strconv.FormatInt(snapshot.Generation, 10) {
			continue
		}
		if plan.Restored, err = snapshot.Load(h); err != nil {
			continue
		}
		plan.Snapshot = snapshot
		if plan.Current != nil {
			for _, k := range plan.Current.pendingOwnRows() {
				plan.KeepUnconfirmed(k, *plan.Current.Record(k))
			}
		}
		return plan, nil
	}
	return nil, err
}

// KeepUnconfirmed restores record for k, marked as waiting for confirmation.
func (plan *Rollback) KeepUnconfirmed(k connector.Key, record connector.Record) {
	record.Pending = true
	plan.pending = append(plan.pending, keyedRecord{k, record})
	newTx(plan.home, plan.Restored).SetRecord(k, record)
}

// pendingOwnRows names the unconfirmed imports into the person's own files.
// Without its record, such a row would count as confirmed.
func (r *Registry) pendingOwnRows() (keys []connector.Key) {
	for _, record := range r.doc.Records {
		if record.Pending && record.Scope.OwnFile() {
			keys = append(keys, record.Key)
		}
	}
	return keys
}

// Apply writes the snapshot as the next generation, unless the registry has
// changed since the plan was made. It returns where the replaced file now is:
// among the snapshots if it was sound, and "" if it was missing.
func (plan *Rollback) Apply() (setAside string, err error) {
	h := plan.home
	unlock, err := safefile.Lock(Path(h))
	if err != nil {
		return "", err
	}
	defer unlock()
	current, old, damage := load(h)
	if !bytes.Equal(old, plan.seen) || (damage == nil) != (plan.Damage == nil) {
		return "", errors.New("the registry changed just now, so nothing was restored; look at the difference again")
	}
	restored, err := plan.Snapshot.Load(h)
	if err != nil {
		return "", err
	}
	// Any snapshot may be the TypeScript tool's, whatever the current file is.
	w := &write{Tx: newTx(h, restored), migrating: true}
	w.changed = true
	for _, kept := range plan.pending {
		w.SetRecord(kept.key, kept.record)
	}
	if damage == nil {
		w.old = old
		restored.doc.Generation = max(restored.doc.Generation, current.doc.Generation)
		if err := w.commit(); err != nil || old == nil {
			return "", err
		}
		return h.Data(w.snapshot), nil
	}
	setAside = fmt.Sprintf("%s.corrupt-%d", Path(h), time.Now().UnixMilli())
	if err := safefile.Rename(Path(h), setAside); errors.Is(err, fs.ErrNotExist) {
		return "", w.commit()
	} else if err != nil {
		return "", err
	}
	if info, err := os.Lstat(setAside); err == nil && info.Mode().IsRegular() {
		_ = os.Chmod(setAside, 0o600) // the TypeScript tool's is readable by all
	}
	w.undo = append(w.undo, func() error { return safefile.Rename(setAside, Path(h)) })
	return setAside, w.commit()
}
