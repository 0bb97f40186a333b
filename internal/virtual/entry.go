package virtual

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/sys/sched"
)

// maxNodes bounds the nodes of a store. Groups that are linked from several places multiply them.
const maxNodes = 1 << 20

// entry is a node that is loaded when it is first needed.
type entry struct {
	path  string
	depth int
	load  func(ctx context.Context) (*Node, error)

	mu sync.Mutex
	// unsupported says why Zarr cannot express the node, once that is known.
	unsupported error
	node        *Node
	layout      *metadata.Array
	documents   map[string][]byte
	members     []*entry
	byName      map[string]*entry
	notes       []string
}

// ensure loads e. Most failures are not kept, since they may be those of one caller's context.
func (s *Store) ensure(ctx context.Context, e *entry) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.node != nil || e.unsupported != nil {
		return e.unsupported
	}
	if e.depth > metadata.MaxDepth {
		return fmt.Errorf("the depth of the groups is %w of %d", errs.ErrLimit, metadata.MaxDepth)
	}
	node, err := e.load(ctx)
	if err == nil {
		err = e.describe(node)
	}
	err = notAbsence(err)
	if errors.Is(err, errors.ErrUnsupported) {
		e.unsupported = err
	}
	if err != nil {
		return err
	}
	if s.nodes.Add(int64(len(node.Members))) > maxNodes {
		return fmt.Errorf("the number of groups and arrays is %w of %d", errs.ErrLimit, maxNodes)
	}
	e.notes = slices.Clone(node.Notes)
	e.addMembers(node.Members)
	e.node = node
	return nil
}

// ensureMembers loads the members of a loaded group, and returns those that Zarr can express.
func (s *Store) ensureMembers(ctx context.Context, e *entry) ([]*entry, error) {
	members := slices.Clone(e.members)
	err := sched.Each(ctx, s.Traits().Reads, len(members), func(i int) error {
		err := s.ensure(ctx, members[i])
		if errors.Is(err, errors.ErrUnsupported) {
			members[i] = nil
			return nil
		}
		return errs.In(members[i].path, err)
	})
	return slices.DeleteFunc(members, func(m *entry) bool { return m == nil }), err
}

// notAbsence keeps a reader's failure from passing for an absent key, which would read as the fill value.
func notAbsence(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New(err.Error())
	}
	return err
}

// describe makes the documents of a node.
func (e *entry) describe(node *Node) error {
	built, err := build(e.path, node)
	if errors.Is(err, errs.ErrLimit) {
		return err
	}
	if err != nil {
		return fmt.Errorf("%w: Zarr cannot describe it: %w", errors.ErrUnsupported, metadata.WithoutDocument(err))
	}
	e.layout = built.Array
	e.documents = map[string][]byte{}
	for name, doc := range built.Docs {
		e.documents[name], err = metadata.EncodeDoc(name, doc)
		if err != nil {
			return err
		}
	}
	return nil
}

func build(path string, node *Node) (*metadata.Node, error) {
	if node.Array == nil {
		return metadata.Build(path, 3, nil, node.Attrs)
	}
	spec := node.Array.Spec
	spec.Attrs = node.Attrs
	spec.Keys = ""
	spec.Format = 3
	built, err := spec.Node(path)
	if name := node.Array.AbsentCodec; err == nil && name != "" {
		built.Docs[built.Name()]["codecs"] = []any{metadata.Doc{"name": name}}
	}
	if err == nil {
		return built, nil
	}
	// Only v2 has structs with fields that are arrays, or that differ in byte order.
	spec.Format = 2
	if built, errV2 := spec.Node(path); errV2 == nil {
		if name := node.Array.AbsentCodec; name != "" {
			built.Docs[built.Name()]["compressor"] = metadata.Doc{"id": name}
		}
		return built, nil
	}
	return nil, err
}

// addMembers names the members. One whose name is escaped never takes the place of another.
func (e *entry) addMembers(members []Member) {
	e.byName = make(map[string]*entry, len(members))
	var escaped []Member
	for _, m := range members {
		if nodeName(m.Name) == m.Name {
			e.addMember(m.Name, m)
		} else {
			escaped = append(escaped, m)
		}
	}
	for _, m := range escaped {
		e.addMember(nodeName(m.Name), m)
	}
}

func (e *entry) addMember(name string, m Member) {
	if e.byName[name] != nil {
		e.notes = append(e.notes, fmt.Sprintf("the member %q is left out, since another has its name", m.Name))
		return
	}
	if name != m.Name {
		e.notes = append(e.notes, fmt.Sprintf("the member %q is named %q, since no Zarr node can have its name", m.Name, name))
	}
	member := &entry{path: keypath.Join(e.path, name), depth: e.depth + 1, load: m.Load}
	e.byName[name] = member
	e.members = append(e.members, member)
}
