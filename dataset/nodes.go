package dataset

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/engine/pipeline"
	"github.com/gozarr/zarr/internal/meta"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// maxChunkBytes is the default of [zarr.MaxChunkBytes].
const maxChunkBytes = 16 << 30

// placed is a node's metadata, which need not be stored, and where its chunks are.
type placed struct {
	*meta.Node
	store store.Store
	dir   string
	// watch is nil unless the node is a source whose own document is stored.
	watch *meta.Watch
}

// loadTree returns the node in the folder dir and all below it, each group
// before its members. It trusts a summary only where it cannot list.
func loadTree(ctx context.Context, st store.Store, dir string) ([]meta.Member, error) {
	root, err := meta.Load(ctx, st, dir)
	if err != nil {
		return nil, publicError(err)
	}
	tree := []meta.Member{{Node: root}}
	if root.Array != nil {
		return tree, nil
	}
	members, err := meta.Walk(ctx, st, dir, root.Format, true)
	if errors.Is(err, zarr.ErrCannotList) {
		var summaryErr error
		var found bool
		if members, found, summaryErr = meta.LoadSummary(ctx, st, dir, root); !found && summaryErr == nil {
			return nil, fmt.Errorf("%w, and the group has no consolidated metadata; name its members one by one", err)
		}
		// A summary may be out of date about a member's shape.
		err = errors.Join(summaryErr, inParallel(ctx, store.TraitsOf(st).Reads, len(members), func(i int) error {
			own, err := meta.Load(ctx, st, objects.Join(dir, members[i].Path))
			if err == nil {
				members[i].Node = own
			} else if !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			return nil
		}))
	} else if err == nil {
		err = checkNoneLeftOut(ctx, placed{Node: root, store: st, dir: dir}, members)
	}
	return append(tree, members...), publicError(err)
}

func cannotList(err error) bool {
	return errors.Is(err, zarr.ErrCannotList) || errors.Is(err, fs.ErrPermission)
}

// inParallel runs n tasks, of which up to waiting may wait for a store while others compute.
func inParallel(ctx context.Context, waiting, n int, task func(i int) error) error {
	var group sched.Group
	group.Start(ctx, sched.Limits{Waiting: waiting})
	defer group.Stop()
	return group.For(n, task)
}

// specOfNode returns the spec of an array.
func specOfNode(ctx context.Context, n *meta.Node) (zarr.Spec, error) {
	scratch := store.Memory()
	if err := meta.Save(ctx, scratch, "", n); err != nil {
		return zarr.Spec{}, err
	}
	a, err := zarr.Open(ctx, scratch, "")
	if err != nil {
		return zarr.Spec{}, err
	}
	return a.Spec(), nil
}

// nodeOfSpec returns the metadata that [zarr.Create] would store.
func nodeOfSpec(ctx context.Context, spec zarr.Spec) (*meta.Node, error) {
	scratch := store.Memory()
	if _, err := zarr.Create(ctx, scratch, "", spec); err != nil {
		return nil, err
	}
	return meta.Load(ctx, scratch, "")
}

// valueStore is an array's values.
type valueStore interface {
	Read(ctx context.Context, sel nd.Selection, dst nd.View) error
	Write(ctx context.Context, sel nd.Selection, src nd.View) error
}

// boundArray reaches the values of an array through metadata that need not be stored.
type boundArray struct {
	pipe *pipeline.Pipeline
	// growing makes a write keep what lies beyond the shape in a chunk at its edge.
	growing bool
}

// bind returns an array's values. Each call on them uses the given scratch
// memory, or what one worker needs.
func (p placed) bind(scratch int) (boundArray, error) {
	settings := pipeline.Settings{Memory: scratch, MaxChunkBytes: maxChunkBytes}
	if p.watch != nil {
		settings.Watch = p.watch
	}
	pipe, err := pipeline.New(p.store, p.dir, p.Array.Layout, settings)
	if err != nil {
		err = &zarr.MetadataError{Key: objects.Join(p.dir, p.Name()), Err: err}
	}
	return boundArray{pipe: pipe}, err
}

// stored returns an array's objects, which need no codecs.
func (p placed) stored() *pipeline.Pipeline {
	return pipeline.Unbound(p.store, p.dir, p.Array.Layout, pipeline.Settings{MaxChunkBytes: maxChunkBytes})
}

func (b boundArray) Read(ctx context.Context, sel nd.Selection, dst nd.View) error {
	region, err := sel.Resolve(b.pipe.Shape, nil)
	if err != nil {
		return err
	}
	return publicError(b.pipe.Read(ctx, region, dst))
}

func (b boundArray) Write(ctx context.Context, sel nd.Selection, src nd.View) error {
	region, err := sel.Resolve(b.pipe.Shape, nil)
	if err != nil {
		return err
	}
	return publicError(b.pipe.Write(ctx, region, src, b.growing))
}

// publicError gives the errors of the internal packages the types of package zarr.
func publicError(err error) error {
	if e, ok := errors.AsType[*pipeline.ObjectError](err); ok {
		return &zarr.ChunkError{Key: e.Key, Err: e.Err}
	}
	if e, ok := errors.AsType[*meta.Error](err); ok {
		return (*zarr.MetadataError)(e)
	}
	return err
}

// inNode names the member of a hierarchy that an error arose in.
func inNode(path string, err error) error {
	if err == nil || path == "" {
		return err
	}
	return fmt.Errorf("%s: %w", path, err)
}

// isWithin reports whether path is dir or lies below it.
func isWithin(path, dir string) bool {
	return dir == "" || strings.HasPrefix(path+"/", dir+"/")
}

// putDocs stores a node's documents, last the one that makes it a node.
func putDocs(ctx context.Context, st store.Writer, dir string, docs meta.Docs) error {
	for _, name := range []string{meta.AttrsV2, meta.SummaryV2, meta.ArrayV2, meta.GroupV2, meta.NodeV3} {
		if docs[name] == nil {
			continue
		}
		key := objects.Join(dir, name)
		data, err := meta.EncodeDoc(key, docs[name])
		if err == nil {
			err = st.Put(ctx, key, data, store.Condition{})
		}
		if err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

// deleteKeys removes the objects below dir that doomed picks, and none behind a symbolic link.
func deleteKeys(ctx context.Context, st store.Writer, dir string, doomed func(key string) bool) error {
	keys, _, err := meta.ListOwn(ctx, st, dir)
	if err != nil {
		return err
	}
	return deleteAll(ctx, st, slices.DeleteFunc(keys, func(key string) bool { return !doomed(key) }))
}

func deleteAll(ctx context.Context, st store.Writer, keys []string) error {
	return inParallel(ctx, store.TraitsOf(st).Writes, len(keys), func(i int) error {
		return inNode(keys[i], st.Delete(ctx, keys[i], store.Condition{}))
	})
}
