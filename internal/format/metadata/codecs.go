package metadata

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/numpy"
	"github.com/gozarr/zarr/internal/format/registry"
)

// The names of the codecs that the pipeline itself implements.
const (
	BytesName     = "bytes"
	TransposeName = "transpose"
	ShardingName  = "sharding_indexed"
)

// MaxShardDepth bounds how deep shards may be nested.
const MaxShardDepth = 8

// CheckSettings refuses a configuration that has other settings than the known
// ones, since any of them might change what the stored bytes mean.
func CheckSettings(config map[string]any, known ...string) error {
	if key, found := jsondoc.UnknownKey(config, known...); found {
		return unknownError{fmt.Errorf("the setting %.80q is unknown", key)}
	}
	return nil
}

// checkCodecSettings is CheckSettings for a codec. Its error lets the array be described, though not read.
func checkCodecSettings(config codec.Config, known ...string) error {
	if err := CheckSettings(config, known...); err != nil {
		return fmt.Errorf("%w: %w", codec.ErrUnsupported, err)
	}
	return nil
}

// IsEngineCodec reports whether the pipeline itself implements the codec of a name.
func IsEngineCodec(name string) bool {
	return name == BytesName || name == TransposeName || name == ShardingName
}

// ParseSpecs reads a v3 list of codecs, and skips those that are both unknown and optional.
func ParseSpecs(value any) ([]codec.Spec, error) {
	if specs, ok := value.([]codec.Spec); ok {
		return specs, nil
	}
	list, ok := value.([]any)
	if !ok {
		return nil, fmt.Errorf("%s is not a list of codecs", jsondoc.Brief(value))
	}
	if len(list) == 0 {
		// Drafts of v3 defined the empty list so.
		return []codec.Spec{BytesSpec(nil)}, nil
	}
	specs := make([]codec.Spec, 0, len(list))
	for _, item := range list {
		name, config, err := jsondoc.ParseNamed(item)
		if err != nil {
			return nil, err
		}
		switch name {
		case "endian":
			name = BytesName
		case "vlen_utf8":
			name = "vlen-utf8"
		}
		if jsondoc.IsOptional(item) && !IsEngineCodec(name) && !registry.Has(name) {
			continue
		}
		specs = append(specs, codec.Spec{Name: name, Config: config})
	}
	return specs, nil
}

// BytesSpec returns the spec of the bytes codec. Where the fields of a v2
// struct differ in byte order, "endian" is a list with an entry for each scalar.
func BytesSpec(order numpy.ByteOrder) codec.Spec {
	var endian any = "little"
	switch {
	case !slices.Contains(order, true):
	case !slices.Contains(order, false):
		endian = "big"
	default:
		list := make([]any, len(order))
		for i, big := range order {
			list[i] = BytesSpec(numpy.ByteOrder{big}).Config["endian"]
		}
		endian = list
	}
	return codec.Spec{Name: BytesName, Config: codec.Config{"endian": endian}}
}

// ParseEndian is the inverse of BytesSpec. It returns nil if the order is not stated.
func ParseEndian(config codec.Config) (numpy.ByteOrder, error) {
	if err := checkCodecSettings(config, "endian"); err != nil {
		return nil, err
	}
	list, ok := config["endian"].([]any)
	if !ok && config["endian"] != nil {
		list = []any{config["endian"]}
	}
	var order numpy.ByteOrder
	for _, endian := range list {
		if endian != "little" && endian != "big" {
			return nil, fmt.Errorf(`endian is %s, not "little" or "big"`, jsondoc.Brief(endian))
		}
		order = append(order, endian == "big")
	}
	return order, nil
}

// ParseOrder reads the permutation of a transpose codec.
func ParseOrder(config codec.Config, rank int) ([]int, error) {
	if err := checkCodecSettings(config, "order"); err != nil {
		return nil, err
	}
	order := grid.Ascending(rank)
	switch config["order"] {
	case "C":
		return order, nil
	case "F":
		slices.Reverse(order)
		return order, nil
	}
	given, err := jsondoc.Ints(config["order"])
	if err != nil {
		return nil, fmt.Errorf("order: %w", err)
	}
	if !slices.Equal(slices.Sorted(slices.Values(given)), order) {
		return nil, fmt.Errorf("the order %v is no permutation of %d axes", given, rank)
	}
	return given, nil
}

// Permute returns the list whose item i is values[order[i]]. A nil order changes nothing.
func Permute(values, order []int) []int {
	permuted := slices.Clone(values)
	for i, from := range order {
		permuted[i] = values[from]
	}
	return permuted
}

// Sharding is the configuration of the sharding codec.
type Sharding struct {
	Chunks       []int
	Codecs       []codec.Spec
	IndexCodecs  []codec.Spec
	IndexAtStart bool
}

// DefaultIndexCodecs returns the codecs of a shard index that every reader knows.
func DefaultIndexCodecs() []codec.Spec { return []codec.Spec{BytesSpec(nil), {Name: "crc32c"}} }

// IsUsual reports whether the index is at the end and has the default codecs.
func (s Sharding) IsUsual() bool {
	c := s.IndexCodecs
	if s.IndexAtStart || len(c) != 2 || c[0].Name != BytesName || c[1].Name != "crc32c" {
		return false
	}
	return c[0].Config["endian"] == "little" && CheckSettings(c[0].Config, "endian") == nil && CheckSettings(c[1].Config) == nil
}

// ParseSharding reads the configuration of the sharding codec.
func ParseSharding(config codec.Config) (s Sharding, err error) {
	if err := checkCodecSettings(config, "chunk_shape", "codecs", "index_codecs", "index_location"); err != nil {
		return s, err
	}
	if s.Chunks, err = jsondoc.Ints(config["chunk_shape"]); err != nil {
		return s, fmt.Errorf("chunk_shape: %w", err)
	}
	if s.Codecs, err = ParseSpecs(config["codecs"]); err != nil {
		return s, fmt.Errorf("codecs: %w", err)
	}
	s.IndexCodecs = DefaultIndexCodecs()
	if config["index_codecs"] != nil {
		if s.IndexCodecs, err = ParseSpecs(config["index_codecs"]); err != nil {
			return s, fmt.Errorf("index_codecs: %w", err)
		}
	}
	switch config["index_location"] {
	case nil, "end":
	case "start":
		s.IndexAtStart = true
	default:
		return s, errors.New(`index_location is neither "start" nor "end"`)
	}
	return s, nil
}
