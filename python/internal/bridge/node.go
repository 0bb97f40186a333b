package bridge

import (
	"context"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/store"
)

func init() {
	defineOnSite("open", func(ctx context.Context, s *site, args pathArgs) (any, error) {
		opened, err := s.open(ctx, args.Path)
		if err != nil {
			return nil, err
		}
		return s.adopt(opened), nil
	})
	defineOnSite("delete", deleteNode)
	defineOnNode("reload", reads, func(ctx context.Context, _ *call, n *node, _ struct{}) (any, error) {
		return n.describeAfter(n.Reload(ctx))
	})
	defineOnNode("documents", reads, func(_ context.Context, _ *call, n *node, _ struct{}) (any, error) {
		documents := map[string]any{}
		for name, document := range n.current().Docs {
			documents[name] = document
		}
		return documents, nil
	})
	defineOnNode("update_attrs", writes, updateAttrs)
	defineOnNode("members", reads, members)
	defineOnNode("consolidate", writes, func(ctx context.Context, _ *call, n *node, _ struct{}) (any, error) {
		group, err := n.group()
		if err != nil {
			return nil, err
		}
		return nil, group.Consolidate(ctx)
	})
}

// node is an array or a group, and the site from which it was reached.
type node struct {
	zarr.Node
	site *site
	// file is nil unless the node lies in a file of another format.
	file foreignFile
	// chunks is the shape of a local array's chunks when it was opened, and otherwise nil. It serves only to estimate work.
	chunks []int
}

// access says whether an operation changes what is stored.
type access bool

const reads, writes access = false, true

// pathArgs name a node by its path below a site.
type pathArgs struct{ Path string }

// defineOnSite adds an operation whose handle is a site.
func defineOnSite[A any](name string, run func(context.Context, *site, A) (any, error)) {
	define(name, func(ctx context.Context, c *call, args A) (any, error) {
		s, err := lookup[*site](c.Handle)
		if err != nil {
			return nil, err
		}
		return s.use(ctx, func(ctx context.Context) (any, error) { return run(ctx, s, args) })
	})
}

// defineOnNode adds an operation whose handle is a node.
func defineOnNode[A any](name string, needs access, run func(context.Context, *call, *node, A) (any, error)) {
	define(name, func(ctx context.Context, c *call, args A) (any, error) {
		n, err := lookup[*node](c.Handle)
		if err == nil && needs == writes {
			err = n.site.checkWritable()
		}
		if err != nil {
			return nil, err
		}
		return n.site.use(ctx, func(ctx context.Context) (any, error) {
			result, err := run(ctx, c, n, args)
			return result, checkFile(ctx, n.file, err)
		})
	})
}

// adopt returns the description of a node, with a new handle on it.
func (s *site) adopt(opened zarr.Node) map[string]any {
	n := &node{Node: opened, site: s}
	n.file = fileOf(n.current().Store)
	if array, ok := opened.(*zarr.Array); ok && !store.TraitsOf(array.Store()).Remote {
		n.chunks = array.ChunkShape()
	}
	description := n.describe()
	description["handle"], description["pinned"] = newHandle(n), s.pinned()
	return description
}

func (n *node) current() *handle.Node {
	if array, ok := n.Node.(*zarr.Array); ok {
		return (*handle.Ref)(array).Current()
	}
	return (*handle.Ref)(n.Node.(*zarr.Group)).Current()
}

func (n *node) array() (*zarr.Array, error) {
	if array, ok := n.Node.(*zarr.Array); ok {
		return array, nil
	}
	return nil, fmt.Errorf("%w: %q is a group, not an array", zarr.ErrNodeType, n.Path())
}

func (n *node) group() (*zarr.Group, error) {
	if group, ok := n.Node.(*zarr.Group); ok {
		return group, nil
	}
	return nil, fmt.Errorf("%w: %q is an array, not a group", zarr.ErrNodeType, n.Path())
}

// describe returns all that Python's properties show.
func (n *node) describe() map[string]any {
	description := map[string]any{"path": n.Path(), "format": n.Format(), "attrs": n.Attrs()}
	array, ok := n.Node.(*zarr.Array)
	if !ok {
		return description
	}
	order := array.StoredOrder()
	slices.Reverse(order)
	layout := map[string]any{
		"type": describeType(array.DType()), "shape": array.Shape(), "chunks": array.ChunkShape(),
		"shards": array.ShardShape(), "dims": array.Dims(), "fortran": len(order) > 1 && slices.IsSorted(order),
	}
	if stored := n.current().Array; !stored.Grid.IsRegular() {
		layout["edges"] = stored.Grid.Edges(stored.Shape)
	}
	if fill := array.Fill(); !fill.IsNull() {
		layout["fill"] = hex.EncodeToString(fill.Bits())
	}
	description["array"] = layout
	return description
}

// describeAfter is the result of a change that returned err.
func (n *node) describeAfter(err error) (any, error) {
	if err != nil {
		return nil, err
	}
	return n.describe(), nil
}

// document is JSON as Python writes it, with NaN and the infinities, inside a string.
type document string

func (d document) object() (map[string]any, error) {
	if d == "" {
		return nil, nil
	}
	value, err := jsondoc.Parse([]byte(d))
	if err != nil {
		return nil, err
	}
	object, ok := value.(map[string]any)
	if !ok {
		return nil, fmt.Errorf("%s is not a mapping", jsondoc.Brief(value))
	}
	return object, nil
}

type attrsArgs struct {
	Clear  bool
	Remove []string
	Set    document
}

// updateAttrs changes only the keys that are named, so that those of other writers stay.
func updateAttrs(ctx context.Context, _ *call, n *node, args attrsArgs) (any, error) {
	set, err := args.Set.object()
	if err != nil {
		return nil, err
	}
	return n.describeAfter(n.UpdateAttrs(ctx, func(attrs zarr.Attrs) error {
		if args.Clear {
			clear(attrs)
		}
		for _, key := range args.Remove {
			delete(attrs, key)
		}
		maps.Copy(attrs, set)
		return nil
	}))
}

// members returns the path of each member, and whether it is an array.
func members(ctx context.Context, _ *call, n *node, args struct{ Deep bool }) (any, error) {
	group, err := n.group()
	if err != nil {
		return nil, err
	}
	list := group.Members
	if args.Deep {
		list = group.Walk
	}
	found, err := list(ctx)
	pairs := make([]any, len(found))
	for i, member := range found {
		pairs[i] = []any{member.Path, member.Array != nil}
	}
	return pairs, err
}

func deleteNode(ctx context.Context, s *site, args pathArgs) (any, error) {
	if err := s.checkWritable(); err != nil {
		return nil, err
	}
	st, path, err := s.place(args.Path)
	if err != nil {
		return nil, err
	}
	return nil, zarr.Delete(ctx, st, path)
}
