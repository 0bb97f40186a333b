// Package hdf5store shows an HDF5 or NetCDF-4 file as a hierarchy. Package
// hdf5 parses the file. This one says in Zarr's terms what its objects are.
//
// Opening a file reads its superblock. An object's header is read when its node
// is needed, and a chunk index as far as each lookup needs it.
package hdf5store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/hdf5"
	"github.com/gozarr/zarr/internal/virtual"
)

// maxSoftLinks bounds the soft links that one name may lead through. It is HDF5's own limit.
const maxSoftLinks = 16

// Recognize reports whether the first bytes of a file are those of HDF5.
func Recognize(head []byte) bool { return hdf5.HasSignature(head) }

// Open returns the hierarchy in a file. It refuses one that is cut short, or is being written.
func Open(ctx context.Context, file *virtual.File) (virtual.Source, error) {
	parsed, err := hdf5.Open(ctx, file)
	if err != nil {
		return nil, err
	}
	if err := checkClosed(file, parsed); err != nil {
		return nil, err
	}
	return &source{file: file, h5: parsed, scales: scales{heap: parsed.GlobalHeap()}}, nil
}

// checkClosed refuses the files that HDF5 does. What their writer has yet to flush would read as the fill value.
func checkClosed(file *virtual.File, parsed *hdf5.File) error {
	switch {
	case !parsed.Unclosed:
		return nil
	case file.IsLocked():
		return errors.New("a program has it open for writing, so values may be missing; close it there first")
	case parsed.Version >= 3:
		return errors.New("its writer has not closed it, so values may be missing; if that program has ended, 'h5clear -s' removes the mark")
	}
	return nil
}

type source struct {
	file *virtual.File
	h5   *hdf5.File
	// listings holds the *listing of each group that has been read, by its address.
	listings sync.Map
	scales   scales
}

// listing is the links of a group.
type listing struct {
	// links are sorted by name.
	links []hdf5.Link
	// names has the first name of each object that a hard link leads to.
	names map[int64]string
}

func (l *listing) find(name string) (hdf5.Link, bool) {
	i, found := slices.BinarySearchFunc(l.links, name, func(link hdf5.Link, name string) int { return cmp.Compare(link.Name, name) })
	if !found {
		return hdf5.Link{}, false
	}
	return l.links[i], true
}

// group is a group as one path reaches it.
type group struct {
	*listing
	address int64
	// parent is nil for the root.
	parent *group
	// isNetCDF is true if the root says that a NetCDF library wrote the file. Old ones do not say.
	isNetCDF bool
}

// Root implements [virtual.Source].
func (s *source) Root(ctx context.Context) (*virtual.Node, error) {
	object, err := s.h5.Object(ctx, s.h5.Root)
	if err != nil {
		return nil, err
	}
	return s.loadGroup(ctx, nil, object)
}

func (s *source) loadGroup(ctx context.Context, parent *group, object *hdf5.Object) (*virtual.Node, error) {
	for above := parent; above != nil; above = above.parent {
		if above.address == object.Address {
			return nil, unsupported("the link leads back to a group that holds it")
		}
	}
	links, err := s.list(ctx, object)
	if err != nil {
		return nil, err
	}
	attrs, err := attributesOf(ctx, object)
	if err != nil {
		return nil, err
	}
	g := &group{listing: links, address: object.Address, parent: parent}
	if parent == nil {
		g.isNetCDF = attrs.has(propertiesAttribute) || attrs.has(strictAttribute)
	} else {
		g.isNetCDF = parent.isNetCDF
	}
	node := &virtual.Node{Members: make([]virtual.Member, 0, len(links.links))}
	node.Original.Dimensions = func(ctx context.Context) ([]virtual.Dimension, error) { return s.dimensions(ctx, g) }
	for i := range links.links {
		link := &links.links[i]
		name, shown, err := s.memberName(ctx, g, *link)
		if err != nil {
			return nil, err
		}
		if shown {
			load := func(ctx context.Context) (*virtual.Node, error) {
				member, err := s.load(ctx, g, *link)
				if err == nil {
					member.Original.Position = link.Order
				}
				return member, err
			}
			node.Members = append(node.Members, virtual.Member{Name: name, Load: load})
		}
	}
	return node, s.setAttributes(ctx, node, attrs, g.isNetCDF)
}

func (s *source) load(ctx context.Context, parent *group, link hdf5.Link) (*virtual.Node, error) {
	hops := 0
	address, err := s.follow(ctx, parent.address, link, &hops)
	if err != nil {
		return nil, err
	}
	object, err := s.h5.Object(ctx, address)
	switch {
	case err != nil:
		return nil, err
	case object.IsGroup():
		return s.loadGroup(ctx, parent, object)
	case object.IsDatatype():
		return nil, virtual.ErrNoMember
	}
	return s.loadDataset(ctx, parent, link.Name, object)
}

func (s *source) list(ctx context.Context, object *hdf5.Object) (*listing, error) {
	if known, ok := s.listings.Load(object.Address); ok {
		return known.(*listing), nil
	}
	links, err := object.Links(ctx)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(links, func(a, b hdf5.Link) int { return cmp.Compare(a.Name, b.Name) })
	l := &listing{links: links, names: make(map[int64]string, len(links))}
	for i, link := range slices.Backward(links) {
		if i > 0 && links[i-1].Name == link.Name {
			return nil, fmt.Errorf("%w: an HDF5 group has two links named %q", errs.ErrDamaged, link.Name)
		}
		if link.Kind == hdf5.Hard {
			l.names[link.Address] = link.Name
		}
	}
	s.listings.Store(object.Address, l)
	return l, nil
}

// listAt returns the links of the object at an address. Only a group has any.
func (s *source) listAt(ctx context.Context, address int64) (*listing, error) {
	if known, ok := s.listings.Load(address); ok {
		return known.(*listing), nil
	}
	object, err := s.h5.Object(ctx, address)
	if err != nil || !object.IsGroup() {
		return &listing{}, err
	}
	return s.list(ctx, object)
}

// follow returns the address that a link in a group leads to. It counts soft links in hops.
func (s *source) follow(ctx context.Context, at int64, link hdf5.Link, hops *int) (int64, error) {
	switch link.Kind {
	case hdf5.Hard:
		return link.Address, nil
	case hdf5.External:
		return 0, unsupported("it is an external link to %q, which is never followed", link.Target)
	case hdf5.Soft:
	default:
		return 0, unsupported("it is a link of the user-defined class %d", link.Kind)
	}
	*hops++
	if *hops > maxSoftLinks {
		return 0, unsupported("the soft link to %q leads in a loop, or through more than %d others", link.Target, maxSoftLinks)
	}
	if strings.HasPrefix(link.Target, "/") {
		at = s.h5.Root
	}
	for name := range strings.SplitSeq(link.Target, "/") {
		if name == "" || name == "." {
			continue
		}
		links, err := s.listAt(ctx, at)
		if err != nil {
			return 0, err
		}
		next, found := links.find(name)
		if !found {
			return 0, unsupported("the soft link to %q leads nowhere", link.Target)
		}
		at, err = s.follow(ctx, at, next, hops)
		if err != nil {
			return 0, err
		}
	}
	return at, nil
}

func unsupported(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errors.ErrUnsupported, fmt.Sprintf(format, args...))
}
