package cli

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/store/location"
)

// forJoin returns the options that keep out of a join what the job on it does not need.
// It needs the variables that --where names, which are looked for in the source first.
func (p *pickFlags) forJoin(ctx context.Context, s *storeFlags, first string) ([]dataset.Option, error) {
	request := p.request()
	if request.Where != nil && (request.Vars != nil || request.Drop != nil) {
		var specs map[string]zarr.Spec
		err := s.read(ctx, first, withNode(ctx, func(_ *location.Location, source zarr.Node) (err error) {
			specs, err = arraysOf(ctx, source)
			return err
		}, allowOpaque))
		if err != nil {
			return nil, err
		}
		tested := request.Tested()
		for at := range specs {
			if !slices.Contains(tested, at) && !slices.Contains(tested, path.Base(at)) {
				continue
			}
			request.Drop = slices.DeleteFunc(request.Drop, func(name string) bool { return keypath.IsWithin(at, strings.Trim(name, "/")) })
			if request.Vars != nil {
				request.Vars = append(request.Vars, at)
			}
		}
	}
	return []dataset.Option{dataset.Vars(request.Vars...), dataset.Drop(request.Drop...)}, nil
}

// afterJoin makes the flags pass over the nodes that a join has left out.
func (p *pickFlags) afterJoin(ctx context.Context, joined zarr.Node) error {
	if p.drop == nil {
		return nil
	}
	members, err := membersOf(ctx, joined)
	p.inJoin = map[string]bool{}
	for _, m := range members {
		p.inJoin[m.Path] = true
	}
	return err
}

// names returns the names in the lists of --vars or --drop.
func (p *pickFlags) names(lists []string) (names []string) {
	for _, name := range splitNames(lists) {
		if p.inJoin == nil || p.inJoin[strings.Trim(name, "/")] {
			names = append(names, name)
		}
	}
	return names
}
