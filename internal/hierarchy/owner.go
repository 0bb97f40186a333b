package hierarchy

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"sync"

	"github.com/gozarr/zarr/internal/engine/lease"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// Owner is a job that wants a node, and all below it, to itself.
type Owner struct {
	*lease.Owner
	// Store can be changed only during Hold.
	Store store.Writer
	dir   string
}

// NewOwner returns an owner that does not hold the folder dir yet.
func NewOwner(st store.Writer, dir string) *Owner {
	o := lease.New(st, dir)
	return &Owner{Owner: o, Store: o.Guard(st), dir: dir}
}

// Hold is [lease.Owner.Hold] for a node: no other job runs at, above or below it.
// It refuses a node inside an unfinished copy or removal, and gives work the other records that it has met.
func (o *Owner) Hold(ctx context.Context, job string, waiting func(message string), work func(*Scan) error) error {
	above := keypath.Ancestors(o.dir)
	var below *Scan
	var unfinished error
	findClaims := func() (_ []string, err error) {
		// Whoever takes up a record above does not look for claims below it, and may remove it at any time.
		unfinished = CheckFinished(ctx, o.Store, above...)
		if below, err = ScanBelow(ctx, o.Store, o.dir); err != nil {
			return nil, err
		}
		dirs := slices.Concat(above, below.claimed, below.Arrays())
		claims := make([][]string, len(dirs))
		err = sched.Each(ctx, store.TraitsOf(o.Store).Reads, len(dirs), func(i int) (err error) {
			claims[i], err = lease.Claims(ctx, o.Store, dirs[i])
			return err
		})
		return slices.Compact(slices.Sorted(slices.Values(slices.Concat(claims...)))), err
	}
	return o.Owner.Hold(ctx, job, findClaims, waiting, func() error {
		if err := cmp.Or(unfinished, CheckFinished(ctx, o.Store, above...)); err != nil {
			return err
		}
		if err := checkOutside(ctx, o.Store, o.dir, waiting); err != nil {
			return err
		}
		return work(below)
	})
}

// Look is Hold for a dry run. It claims nothing, and pays no heed to jobs that run.
func (o *Owner) Look(ctx context.Context, work func(*Scan) error) error {
	if err := CheckFinished(ctx, o.Store, keypath.Ancestors(o.dir)...); err != nil {
		return err
	}
	below, err := ScanBelow(ctx, o.Store, o.dir)
	if err != nil {
		return err
	}
	return work(below)
}

// Scan is what lies at and below a folder, as far as it can be listed.
type Scan struct {
	// Nodes has each node that has sound metadata, by its folder.
	Nodes map[string]*metadata.Node
	// Copies and Appends are the folders, other than arrays', in which such a job was unfinished
	// before their members were looked at. Publishing are those of Appends in which it had begun to change shapes.
	Copies, Appends, Publishing []string
	// claimed are those that may hold claims.
	claimed []string
}

// Arrays returns the folders of the arrays.
func (s *Scan) Arrays() (dirs []string) {
	for dir, n := range s.Nodes {
		if n.Array != nil {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	return dirs
}

// ScanBelow looks at each folder before those in it. It lists no array, and nothing inside an unfinished copy.
func ScanBelow(ctx context.Context, st store.Store, dir string) (*Scan, error) {
	s := scanner{ctx: ctx, store: st, found: Scan{Nodes: map[string]*metadata.Node{}}}
	s.group.Start(ctx, sched.Limits{Waiting: store.TraitsOf(st).Reads})
	defer s.group.Stop()
	err := s.visit(dir, 0)
	slices.Sort(s.found.Copies)
	slices.Sort(s.found.Appends)
	slices.Sort(s.found.Publishing)
	return &s.found, err
}

type scanner struct {
	ctx   context.Context
	store store.Store
	group sched.Group

	mu    sync.Mutex
	found Scan
}

func (s *scanner) visit(dir string, depth int) error {
	node, err := Load(s.ctx, s.store, dir)
	absent := errors.Is(err, fs.ErrNotExist)
	switch {
	case err == nil:
		s.mu.Lock()
		s.found.Nodes[dir] = node
		s.mu.Unlock()
	case !IsMalformed(err) && !absent:
		return err
	}
	if node != nil && node.Array != nil || depth > metadata.MaxDepth {
		return nil
	}
	var folders []string
	unfinished := false
	for entry, err := range objects.List(s.ctx, s.store, dir, false) {
		name := path.Base(entry.Key)
		switch {
		case objects.CannotList(err):
			return nil
		case err != nil && entry.Link == "":
			return err
		case absent && !entry.Folder && (name == metadata.NodeV3 || name == metadata.ArrayV2 || name == metadata.GroupV2):
			return s.visit(dir, depth+1) // a job has just published it
		case name == lease.Folder:
			s.note(&s.found.claimed, dir)
		case name == AppendRecordName:
			if err := s.noteAppend(dir); err != nil {
				return err
			}
		case name == WorkFolder:
			err := CheckFinished(s.ctx, s.store, dir)
			unfinished = errors.Is(err, errs.ErrUnfinished)
			if unfinished {
				s.note(&s.found.Copies, dir)
			} else if err != nil {
				return err
			}
		case entry.Folder && !IsJobFile(name):
			folders = append(folders, entry.Key)
		}
	}
	if unfinished && node == nil {
		return nil
	}
	return s.group.For(len(folders), func(i int) error { return s.visit(folders[i], depth+1) })
}

func (s *scanner) noteAppend(dir string) error {
	s.note(&s.found.Appends, dir)
	record, err := FindAppend(s.ctx, s.store, dir, dir)
	if record != nil && !record.Writing {
		s.note(&s.found.Publishing, dir)
	}
	return err
}

func (s *scanner) note(dirs *[]string, dir string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	*dirs = append(*dirs, dir)
}
