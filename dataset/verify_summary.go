package dataset

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/meta"
	"github.com/gozarr/zarr/nd"
)

// checkSummary holds a group's consolidated metadata, if it has any, to the arrays that are there.
func (v *verifier) checkSummary(ctx context.Context, group *zarr.Group, arrays []*zarr.Array) error {
	key := objects.Join(group.Path(), meta.NodeV3)
	if group.Format() == 2 {
		key = objects.Join(group.Path(), meta.SummaryV2)
	}
	loaded, err := meta.Load(ctx, v.st, group.Path())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	members, ok, err := meta.LoadSummary(ctx, v.st, group.Path(), loaded)
	if _, wrong := errors.AsType[*meta.Error](err); wrong {
		v.found(ProblemDamaged, key, err)
		return nil
	}
	if err != nil || !ok {
		return err
	}
	listed := map[string]*meta.Node{}
	for _, member := range members {
		if member.Array != nil {
			listed[member.Path] = member.Node
		}
	}
	var faults []string
	for _, a := range arrays {
		path := objects.Relative(group.Path(), a.Path())
		if summary := listed[path]; summary == nil {
			faults = append(faults, fmt.Sprintf("leaves out %q", path))
		} else if what := misstated(ctx, summary, a.Spec()); what != "" {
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

// misstated says how an entry of a summary differs from an array, if it does. Writers
// respell the settings of codecs in a summary, so only their names are compared.
func misstated(ctx context.Context, entry *meta.Node, own zarr.Spec) string {
	listed, err := specOfNode(ctx, entry)
	switch {
	case err != nil:
		return "metadata that does not open"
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
	// Python's summaries drop the payload of a NaN, and spell a string's old default of 0 as "0".
	x, _ := listed.Fill.(nd.Fill)
	y, _ := own.Fill.(nd.Fill)
	if fmt.Sprint(x.Value()) == fmt.Sprint(y.Value()) || x.Value() == "0" && isZero(y) {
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
