package hdf5store

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/hdf5"
)

// scales keeps what has been found out about a file's dimension scales, since many datasets share each.
type scales struct {
	// mu is held while the file is read, so that datasets that load together do not repeat the work.
	mu sync.Mutex
	// byID has the scales of each group, by their NetCDF dimension IDs.
	byID map[int64]map[int64]int64
	// lengths has the length of each unlimited dimension, by the address of its scale.
	lengths map[int64]int
	// names has a name for every object in the file. It is nil until a scale is found in no group above its user.
	names map[int64]string
}

// variable is a dataset in a group.
type variable struct {
	group   *group
	address int64
	space   hdf5.Dataspace
	attrs   attributes
}

// axes returns the names of a variable's axes, or nil, and its shape as NetCDF has it:
// along an unlimited dimension, every variable is as long as the longest.
func (s *source) axes(ctx context.Context, v variable) (names []string, shape []int, err error) {
	s.scales.mu.Lock()
	defer s.scales.mu.Unlock()
	addresses, err := s.scalesOf(ctx, v)
	if err != nil {
		return nil, nil, err
	}
	names, shape = make([]string, len(addresses)), slices.Clone(v.space.Shape)
	for axis, scale := range addresses {
		if scale == hdf5.Undefined {
			continue
		}
		names[axis], err = s.scaleName(ctx, v.group, scale)
		if err != nil {
			return nil, nil, err
		}
		if names[axis] == "" || v.space.Max[axis] != hdf5.Unlimited {
			continue
		}
		length, err := s.dimensionLength(ctx, v, scale)
		if err != nil {
			return nil, nil, err
		}
		shape[axis] = max(shape[axis], length)
	}
	if !slices.ContainsFunc(names, func(name string) bool { return name != "" }) {
		names = nil
	}
	return names, shape, nil
}

// scalesOf returns the address of the first scale of each axis, or hdf5.Undefined.
func (s *source) scalesOf(ctx context.Context, v variable) (addresses []int64, err error) {
	rank := len(v.space.Shape)
	addresses = slices.Repeat([]int64{hdf5.Undefined}, rank)
	ids := v.attrs.ints(dimensionIDsOfAxes)
	if rank > 0 && v.attrs.isScale() && (rank == 1 || len(ids) == rank) {
		addresses[0] = v.address
	}
	list := v.attrs.find(scalesAttribute)
	if list != nil && list.Type.Class == hdf5.Variable && isObjectReference(list.Type.Base) && len(list.Data) == rank*list.Type.Size {
		heap := s.h5.GlobalHeap()
		for axis := range addresses {
			references, err := heap.Items(ctx, list.Type, list.Data[axis*list.Type.Size:])
			if len(references) > 0 {
				addresses[axis], err = s.h5.Referent(references)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	// A scale cannot have scales, and netCDF-C can be told to attach none.
	for axis := 0; axis < rank && len(ids) == rank && err == nil; axis++ {
		if addresses[axis] == hdf5.Undefined {
			addresses[axis], err = s.scaleWithID(ctx, v.group, ids[axis])
		}
	}
	return addresses, err
}

func isObjectReference(t *hdf5.Datatype) bool { return t.Class == hdf5.Reference && t.Size <= 8 }

// scaleWithID looks for a NetCDF dimension in a group and those above it.
func (s *source) scaleWithID(ctx context.Context, g *group, id int64) (int64, error) {
	for ; g != nil; g = g.parent {
		byID, known := s.scales.byID[g.address]
		if !known {
			byID = map[int64]int64{}
			for _, link := range g.links {
				if link.Kind != hdf5.Hard {
					continue
				}
				attrs, err := s.attributesAt(ctx, link.Address)
				if err != nil {
					return 0, err
				}
				if ids := attrs.ints(dimensionIDOfScale); len(ids) == 1 && attrs.isScale() {
					byID[ids[0]] = link.Address
				}
			}
			remember(&s.scales.byID, g.address, byID)
		}
		if address, found := byID[id]; found {
			return address, nil
		}
	}
	return hdf5.Undefined, nil
}

func remember[V any](m *map[int64]V, key int64, value V) {
	if *m == nil {
		*m = map[int64]V{}
	}
	(*m)[key] = value
}

// scaleName returns the name of the link to a scale, or "" if it has been deleted.
func (s *source) scaleName(ctx context.Context, g *group, scale int64) (string, error) {
	for ; g != nil; g = g.parent {
		if name, found := g.names[scale]; found {
			return name, nil
		}
	}
	if s.scales.names == nil {
		names, err := s.allNames(ctx)
		if err != nil {
			return "", err
		}
		s.scales.names = names
	}
	return s.scales.names[scale], nil
}

// allNames walks the whole file. It passes over what cannot be read, which is reported when it is opened.
func (s *source) allNames(ctx context.Context) (map[int64]string, error) {
	names := map[int64]string{s.h5.Root: ""}
	for queue := []int64{s.h5.Root}; len(queue) > 0; queue = queue[1:] {
		links, err := s.listAt(ctx, queue[0])
		if isFileFault(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		for _, link := range links.links {
			if _, seen := names[link.Address]; !seen && link.Kind == hdf5.Hard {
				names[link.Address] = link.Name
				queue = append(queue, link.Address)
			}
		}
	}
	return names, nil
}

// isFileFault reports whether an error lies in the file, and not in the attempt to read it.
func isFileFault(err error) bool {
	return errors.Is(err, errs.ErrDamaged) || errors.Is(err, errors.ErrUnsupported)
}

// dimensionLength returns the length of the longest variable along an unlimited
// NetCDF dimension of v. It is 0 for the scale of a plain HDF5 file, where each dataset has its own.
func (s *source) dimensionLength(ctx context.Context, v variable, scale int64) (length int, err error) {
	if length, known := s.scales.lengths[scale]; known {
		return length, nil
	}
	object, err := s.h5.Object(ctx, scale)
	if err != nil {
		return 0, err
	}
	attrs, err := attributesOf(ctx, object)
	if err != nil {
		return 0, err
	}
	if v.group.isNetCDF || v.attrs.isNetCDF() || attrs.isNetCDF() {
		length, err = s.longestUser(ctx, v.group, object, attrs)
	}
	if err == nil {
		remember(&s.scales.lengths, scale, length)
	}
	return length, err
}

// longestUser asks the variables that a scale lists, which spares reading the others.
// Without a sound list it searches the scale's group, as netCDF-C always does.
func (s *source) longestUser(ctx context.Context, g *group, scale *hdf5.Object, attrs attributes) (int, error) {
	longest, listed, err := s.longestListed(ctx, attrs.find(usersAttribute))
	if err != nil && !isFileFault(err) {
		return 0, err
	}
	if !listed {
		for g.parent != nil && g.names[scale.Address] == "" {
			g = g.parent
		}
		return s.longestBelow(ctx, g, scale.Address)
	}
	own, err := scale.Dataspace(ctx)
	if len(own.Shape) > 0 && !attrs.isPlaceholder() {
		longest = max(longest, own.Shape[0])
	}
	return longest, err
}

// longestListed reads a list of pairs of a dataset and one of its axes. It reports whether the list is sound.
func (s *source) longestListed(ctx context.Context, list *hdf5.Attribute) (longest int, sound bool, err error) {
	if list == nil || list.Type.Class != hdf5.Compound || len(list.Type.Members) != 2 || !isObjectReference(list.Type.Members[0].Type) {
		return 0, false, nil
	}
	dataset, index := list.Type.Members[0], list.Type.Members[1]
	for pair := range slices.Chunk(list.Data, list.Type.Size) {
		address, err := s.h5.Referent(pair[dataset.Offset:])
		if err != nil {
			return 0, false, err
		}
		object, err := s.h5.Object(ctx, address)
		if err != nil {
			return 0, false, err
		}
		space, err := object.Dataspace(ctx)
		axis, ok := signedValue(index.Type, pair[index.Offset:][:index.Type.Size])
		if err != nil || !ok || axis < 0 || axis >= int64(len(space.Shape)) || space.Max[axis] != hdf5.Unlimited {
			return 0, false, err
		}
		longest = max(longest, space.Shape[axis])
	}
	return longest, true, nil
}

// longestBelow searches a group and those below it.
func (s *source) longestBelow(ctx context.Context, g *group, scale int64) (longest int, err error) {
	seen := map[int64]bool{g.address: true}
	for queue := []*group{g}; len(queue) > 0; queue = queue[1:] {
		g = queue[0]
		for _, link := range g.links {
			if link.Kind != hdf5.Hard || seen[link.Address] {
				continue
			}
			seen[link.Address] = true
			object, err := s.h5.Object(ctx, link.Address)
			switch length := 0; {
			case err != nil:
			case object.IsGroup():
				below := &group{address: link.Address, parent: g}
				below.listing, err = s.list(ctx, object)
				queue = append(queue, below)
			case object.IsDataset():
				length, err = s.lengthAlong(ctx, g, object, scale)
				longest = max(longest, length)
			}
			if err != nil {
				return 0, err
			}
		}
	}
	return longest, nil
}

// lengthAlong returns 0 unless a dataset is a variable with an unlimited dimension.
func (s *source) lengthAlong(ctx context.Context, g *group, object *hdf5.Object, scale int64) (length int, err error) {
	v := variable{group: g, address: object.Address}
	v.space, err = object.Dataspace(ctx)
	if err != nil || !slices.Contains(v.space.Max, hdf5.Unlimited) {
		return 0, err
	}
	v.attrs, err = attributesOf(ctx, object)
	if err != nil || v.attrs.isPlaceholder() {
		return 0, err
	}
	addresses, err := s.scalesOf(ctx, v)
	for axis, address := range addresses {
		if address == scale {
			length = max(length, v.space.Shape[axis])
		}
	}
	return length, err
}
