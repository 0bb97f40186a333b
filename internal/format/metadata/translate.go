package metadata

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/numpy"
	"github.com/gozarr/zarr/internal/format/registry"
	"github.com/gozarr/zarr/nd"
)

const numcodecsPrefix = registry.Prefix

func (a *Array) input(format int) codec.Input {
	return codec.Input{Format: format, Shape: a.Grid.Largest(), DType: a.DType, Fill: a.Fill}
}

func vlenName(t nd.DType) string {
	if t == nd.String {
		return "vlen-utf8"
	}
	return "vlen-bytes"
}

// takeBytes removes the bytes codec, whose place the formats disagree on, and returns its byte order.
func takeBytes(specs []codec.Spec) ([]codec.Spec, numpy.ByteOrder, error) {
	at := slices.IndexFunc(specs, func(s codec.Spec) bool { return s.Name == BytesName })
	if at < 0 {
		return specs, nil, nil
	}
	order, err := ParseEndian(specs[at].Config)
	return slices.Delete(slices.Clone(specs), at, at+1), order, err
}

// describeCodecsV3 spells a chain as every v3 reader knows it, and puts in the
// codec that makes bytes where it is missing.
func describeCodecsV3(specs []codec.Spec, in codec.Input, depth int) (list []any, err error) {
	specs, order, err := takeBytes(specs)
	if err != nil {
		return nil, err
	}
	if slices.Contains(order, true) && slices.Contains(order, false) {
		return nil, errors.New("in Zarr v3, all the fields of a struct have one byte order")
	}
	encoded := false
	encode := func() {
		switch {
		case encoded:
		case in.DType.Size() == 0:
			list = append(list, named(vlenName(in.DType), Doc{}))
		default:
			list = append(list, named(BytesName, BytesSpec(order).Config))
		}
		encoded = true
	}
	for _, spec := range specs {
		if spec, err = translateCodec(spec, 3, in.DType); err != nil {
			return nil, err
		}
		bound, err := bindV3(&spec, &in, depth)
		if err != nil {
			return nil, err
		}
		switch _, takesBytes := bound.(codec.BytesToBytes); {
		case takesBytes:
			encode()
		case encoded:
			return nil, fmt.Errorf("in Zarr v3, codec %q cannot follow one that makes bytes", spec.Name)
		case slices.Contains(order, true) && strings.HasPrefix(spec.Name, numcodecsPrefix):
			return nil, fmt.Errorf("in Zarr v3, codec %q cannot take big-endian elements", spec.Name)
		default:
			_, serializes := bound.(codec.ArrayToBytes)
			encoded = serializes || spec.Name == ShardingName
		}
		list = append(list, named(spec.Name, spec.Config))
	}
	encode()
	return list, nil
}

// bindV3 returns the codec of a spec, or nil for one of the engine's, whose
// configuration it spells out. It makes in describe a filter's output.
func bindV3(spec *codec.Spec, in *codec.Input, depth int) (bound any, err error) {
	switch spec.Name {
	case TransposeName:
		order, err := ParseOrder(spec.Config, len(in.Shape))
		spec.Config, in.Shape = Doc{"order": order}, Permute(in.Shape, order)
		return nil, err
	case ShardingName:
		spec.Config, err = describeSharding(spec.Config, *in, depth)
		return nil, err
	}
	if bound, err = codec.Bind(*spec, *in); err != nil {
		return nil, err
	}
	if filter, ok := bound.(codec.ArrayToArray); ok {
		in.Shape, in.DType, in.Fill = filter.Output()
	}
	return bound, nil
}

func describeSharding(config codec.Config, in codec.Input, depth int) (Doc, error) {
	s, err := ParseSharding(config)
	if err != nil {
		return nil, err
	}
	if depth == MaxShardDepth {
		return nil, fmt.Errorf("shards are nested beyond the depth limit of %d", depth)
	}
	doc := Doc{"chunk_shape": s.Chunks, "index_location": "end"}
	if s.IndexAtStart {
		doc["index_location"] = "start"
	}
	in.Shape = s.Chunks
	if slices.ContainsFunc(s.Chunks, func(n int) bool { return n < 1 }) {
		return nil, fmt.Errorf("the chunk shape %v is not positive", s.Chunks)
	}
	if doc["codecs"], err = describeCodecsV3(s.Codecs, in, depth+1); err != nil {
		return nil, err
	}
	index := codec.Input{Format: 3, Shape: slices.Repeat([]int{1}, len(s.Chunks)+1), DType: nd.Uint64}
	doc["index_codecs"], err = describeCodecsV3(s.IndexCodecs, index, MaxShardDepth)
	return doc, err
}

// describeCodecsV2 sets a v2 array's order, filters and compressor, and returns its byte order.
func describeCodecsV2(doc Doc, a *Array) (numpy.ByteOrder, error) {
	specs, order, err := takeBytes(a.Codecs)
	if err != nil {
		return nil, err
	}
	if doc["order"], specs, err = takeOrder(specs, len(a.Shape)); err != nil {
		return nil, err
	}
	if a.DType.Size() == 0 && (len(specs) == 0 || takesBytes(specs[0], a.input(2))) {
		specs = append([]codec.Spec{{Name: vlenName(a.DType)}}, specs...)
	}
	doc["filters"], doc["compressor"] = nil, nil
	var filters []any
	for i, spec := range specs {
		if IsEngineCodec(spec.Name) || registry.Lookup(spec.Name, 3).Formats == registry.OnlyV3 {
			return nil, fmt.Errorf("%w: Zarr v2 has no %q at this place", codec.ErrUnsupported, spec.Name)
		}
		if spec, err = translateCodec(spec, 2, a.DType); err != nil {
			return nil, err
		}
		link := Doc{"id": spec.Name}
		maps.Copy(link, spec.Config)
		if i == len(specs)-1 && !isFilter(spec.Name) {
			doc["compressor"] = link
		} else {
			filters = append(filters, link)
			doc["filters"] = filters
		}
	}
	return order, nil
}

func takesBytes(spec codec.Spec, in codec.Input) bool {
	bound, _ := codec.Bind(spec, in)
	_, ok := bound.(codec.BytesToBytes)
	return ok
}

// takeOrder removes a leading transpose and returns it as "C" or "F".
func takeOrder(specs []codec.Spec, rank int) (string, []codec.Spec, error) {
	if len(specs) == 0 || specs[0].Name != TransposeName {
		return "C", specs, nil
	}
	order, err := ParseOrder(specs[0].Config, rank)
	if err != nil || slices.IsSorted(order) {
		return "C", specs[1:], err
	}
	if slices.Reverse(order); !slices.IsSorted(order) {
		return "", nil, fmt.Errorf(`%w: the only transpose in Zarr v2 is order "F"`, codec.ErrUnsupported)
	}
	return "F", specs[1:], nil
}
