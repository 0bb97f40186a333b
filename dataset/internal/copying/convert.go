package copying

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/registry"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/nodetree"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/nd"
)

// conversion changes the values of one array on their way. A nil conversion changes nothing.
type conversion struct {
	*cf.Recoder
	// dtype is the target's.
	dtype nd.DType
	// inherited are the source's codecs, which may not suit the new values.
	inherited []codec.Spec
}

// convert makes the nodes describe the data variables as if they were stored converted. roles are those in the whole source.
func (p *picking) convert(roles map[string]convention.Role, change job.Conversion) error {
	if err := change.Check(); err != nil {
		return fmt.Errorf("%w: %w", fs.ErrInvalid, err)
	}
	p.nodes = slices.Clone(p.nodes)
	p.conversions = map[*handle.Node]*conversion{}
	for i, m := range p.nodes {
		if m.Array == nil || roles[m.Rel] != convention.Data {
			continue
		}
		converted, c, err := convertNode(m, p.meaning, change)
		if err != nil {
			return errs.In(m.Rel, err)
		}
		if c != nil {
			p.nodes[i].Node = converted
			p.conversions[converted] = c
		}
	}
	switch root := p.nodes[0]; {
	case root.Array != nil && change.DType != nd.DType{} && root.Array.DType != change.DType:
		return fmt.Errorf("%w: the array cannot become %v: %s", nd.ErrType, change.DType, strings.Join(p.meaning.Warnings(), "; "))
	case change.Round && len(p.conversions) == 0:
		p.meaning.Notef("", "nothing is rounded, since no data variable holds floats with more than %d bits in their mantissas", change.KeepBits)
	}
	return nil
}

// convertNode returns a node that describes an array's converted values. The conversion is nil if they stay as they are.
func convertNode(m nodetree.Member, meaning *convention.Dataset, change job.Conversion) (*handle.Node, *conversion, error) {
	spec, recoder, err := meaning.Recode(m.Rel, change)
	if recoder == nil || m.Unreadable != nil {
		if recoder != nil {
			err = m.Unreadable
		}
		return nil, nil, err
	}
	if err := spec.Simplify(false); err != nil {
		return nil, nil, err
	}
	c := &conversion{Recoder: recoder, dtype: spec.DType, inherited: spec.Codecs}
	spec.Codecs = c.refit(spec.Codecs)
	built, err := describeTarget(spec)
	if err != nil {
		return nil, nil, err
	}
	if built, err = convention.RestoreDetails(m.Node.Node, built); err != nil {
		return nil, nil, err
	}
	n, err := handle.Unpublished(m.Store, m.Path, built, m.Options)
	return n, c, err
}

// refit returns a chain without the source's filters, which were chosen for other
// numbers and might not keep the new ones. Its shuffles get the new size of an element.
func (c *conversion) refit(chain []codec.Spec) []codec.Spec {
	if c == nil || chain == nil {
		return chain
	}
	fitted := []codec.Spec{}
	for _, spec := range chain {
		isInherited := slices.ContainsFunc(c.inherited, func(old codec.Spec) bool { return reflect.DeepEqual(old, spec) })
		switch kind := registry.Lookup(spec.Name, 3).Kind; {
		case !isInherited, metadata.IsEngineCodec(spec.Name):
		case kind == registry.Filter:
			continue
		case kind == registry.Serializer, kind == registry.ArrayCompressor, kind == registry.Unknown, metadata.IsLossy(spec):
			return nil // the default
		default:
			spec.Config = maps.Clone(spec.Config)
			for _, key := range []string{"typesize", "elementsize"} {
				if spec.Config[key] != nil {
					spec.Config[key] = c.dtype.Size()
				}
			}
		}
		fitted = append(fitted, spec)
	}
	return fitted
}

// step returns nil if the values stay as they are.
func (c *conversion) step() blocks.Step {
	if c == nil {
		return nil
	}
	return func(dst, src nd.View) error {
		in, inErr := src.Bytes()
		out, outErr := dst.Bytes()
		if err := cmp.Or(inErr, outErr); err != nil {
			return err
		}
		// A piece stays in the processor's cache from its conversion to its rounding.
		const piece = 1 << 15
		count, inSize, outSize := src.Len(), src.DType().Size(), c.dtype.Size()
		return sched.Each(context.Background(), 0, (count+piece-1)/piece, func(i int) error {
			start, end := i*piece, min((i+1)*piece, count)
			return c.Convert(out[start*outSize:end*outSize], in[start*inSize:end*inSize])
		})
	}
}

// check returns a transfer that decodes and converts some values, and keeps nothing.
func (c *conversion) check(values blocks.Source) *blocks.Transfer {
	if c == nil {
		return blocks.CheckValues(values)
	}
	like := values.Geometry()
	like.DType = c.dtype
	like.Objects = like.Chunks
	like.Encoding = 0
	discard := func(context.Context, blocks.Box, nd.View, int) error { return nil }
	return blocks.New(values, c.step(), blocks.Visitor{Like: like, Visit: discard})
}

// absentReadsAlike reports whether a chunk that the source lacks may be absent from the target.
func (a *Array) absentReadsAlike() bool {
	fill := a.source.Array.Fill
	if a.conversion != nil {
		var err error
		if fill, err = a.conversion.Element(fill); err != nil {
			return false
		}
	}
	return job.ReadAlike(fill, a.Target.Array.Fill, a.Target.Array.DType)
}

// adoptConversion completes the transfer of an array that is converted.
func (j *Job) adoptConversion(a *Array) {
	// Rounding changes no metadata, so the record must tell conversions apart by what they read.
	c := j.Conversion
	a.survey.Digest += fmt.Sprintf(" converted: decode %v, type %v, round %v to %d bits", c.Decode, a.conversion.dtype, c.Round, c.KeepBits)
}
