package dataset

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/nd"
)

// checkConsolidated holds a group's consolidated metadata, if it has any, to the arrays that are there.
func (v *verifier) checkConsolidated(ctx context.Context, group *handle.Node, arrays []*handle.Node) error {
	key := keypath.Join(group.Path, metadata.ConsolidatedName(group.Format))
	members, ok, err := hierarchy.LoadConsolidated(ctx, v.st, group.Path, group.Node)
	if hierarchy.IsMalformed(err) {
		v.found(ProblemDamaged, key, err)
		return nil
	}
	if err != nil || !ok {
		return err
	}
	listed := map[string]*metadata.Node{}
	for _, member := range members {
		if member.Array != nil {
			listed[member.Path] = member.Node
		}
	}
	var faults []string
	for _, a := range arrays {
		path := keypath.Relative(group.Path, a.Path)
		if entry := listed[path]; entry == nil {
			faults = append(faults, fmt.Sprintf("leaves out %q", path))
		} else if what := misstated(entry.Spec(), a.Spec()); what != "" {
			faults = append(faults, fmt.Sprintf("gives %q %s", path, what))
		}
		delete(listed, path)
	}
	for _, member := range members {
		if listed[member.Path] != nil {
			faults = append(faults, fmt.Sprintf("lists %q, which does not open", member.Path))
		}
	}
	if faults != nil {
		v.found(ProblemDamaged, key, fmt.Errorf("the consolidated metadata %s", strings.Join(faults, " and ")))
	}
	return nil
}

// misstated says how an entry of consolidated metadata differs from an array, if it does. Writers
// spell the settings of codecs otherwise there, so only their names are compared.
func misstated(listed, own metadata.Spec) string {
	switch {
	case !slices.Equal(listed.Shape, own.Shape) || listed.DType != own.DType:
		return "another shape or type"
	case !slices.Equal(listed.Chunks, own.Chunks) || !slices.Equal(listed.Shards, own.Shards) ||
		!slices.EqualFunc(listed.Edges, own.Edges, slices.Equal):
		return "other chunks"
	case !slices.EqualFunc(listed.Codecs, own.Codecs, func(a, b codec.Spec) bool { return a.Name == b.Name }):
		return "other codecs"
	case !slices.Equal(listed.Dims, own.Dims):
		return "other names of axes"
	}
	// When it consolidates, Python drops the payload of a NaN, and spells a string's old default of 0 as "0".
	x, _ := listed.Fill.(nd.Fill)
	y, _ := own.Fill.(nd.Fill)
	if fmt.Sprint(x.Value()) == fmt.Sprint(y.Value()) || x.Value() == "0" && convention.IsZero(y) {
		listed.Fill = own.Fill
	}
	switch found := diffFillAndAttrs("", listed, own); {
	case found == nil:
		return ""
	case found[0].Aspect == AspectFill:
		return "another fill value"
	default:
		return fmt.Sprintf("another attribute %q", found[0].Attribute)
	}
}
