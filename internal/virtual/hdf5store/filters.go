package hdf5store

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gozarr/zarr/codec"
	_ "github.com/gozarr/zarr/codec/imagecodecs" // for LZF
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/hdf5"
	"github.com/gozarr/zarr/internal/numeric/kernel"
	"github.com/gozarr/zarr/nd"
)

// The registered numbers of filters.
const (
	filterDeflate    = 1
	filterShuffle    = 2
	filterFletcher32 = 3
	filterBzip2      = 307
	filterLZF        = 32000
	filterBlosc      = 32001
	filterLZ4        = 32004
	filterBitshuffle = 32008
	filterZFP        = 32013
	filterZstd       = 32015
	filterBlosc2     = 32026
)

// otherFilters names those that are not supported and that files do not always name.
var otherFilters = map[int]string{4: "szip", 5: "n-bit", 6: "scale-offset"}

// filter is an HDF5 filter, and the codec that stores the same bytes.
type filter struct {
	id   int
	spec codec.Spec
}

func filterOf(f hdf5.Filter, elementSize int) (filter, error) {
	value := func(i, fallback int) int {
		if i < len(f.Values) {
			return f.Values[i]
		}
		return fallback
	}
	// A setting that only the encoder needed must not keep the values from being read.
	tuning := func(i, fallback, lo, hi int) int { return min(max(value(i, fallback), lo), hi) }

	var spec codec.Spec
	switch f.ID {
	case filterDeflate:
		spec = codec.Spec{Name: "zlib", Config: codec.Config{"level": tuning(0, 6, 0, 9)}}
	case filterShuffle:
		spec = codec.Spec{Name: "shuffle", Config: codec.Config{"elementsize": max(value(0, elementSize), 1)}}
	case filterFletcher32:
		spec = codec.Spec{Name: "fletcher32"}
	case filterBzip2:
		spec = codec.Spec{Name: "bz2", Config: codec.Config{"level": tuning(0, 9, 1, 9)}}
	case filterLZF:
		spec = codec.Spec{Name: "imagecodecs_lzf", Config: codec.Config{"header": false}}
	case filterBlosc:
		compressors := []string{"blosclz", "lz4", "lz4hc", "snappy", "zlib", "zstd"}
		shuffles := []string{"noshuffle", "shuffle", "bitshuffle"}
		spec = codec.Blosc(compressors[tuning(6, 0, 0, 5)], tuning(4, 5, 0, 9), shuffles[tuning(5, 1, 0, 2)])
	case filterLZ4:
		spec = codec.Spec{Name: "hdf5_lz4"}
	case filterBitshuffle:
		compressor, known := map[int]string{0: "none", 2: "lz4", 3: "zstd"}[value(4, 0)]
		if !known {
			return filter{}, unsupported("the HDF5 filter bitshuffle with the compressor %d", value(4, 0))
		}
		config := codec.Config{"elementsize": value(2, elementSize), "blocksize": value(3, 0), "compressor": compressor}
		spec = codec.Spec{Name: "hdf5_bitshuffle", Config: config}
	case filterZstd:
		spec = codec.Spec{Name: "zstd", Config: codec.Config{"level": tuning(0, 3, -1<<17, 22), "checksum": false}}
	case filterZFP:
		spec = codec.Spec{Name: "hdf5_zfp", Config: codec.Config{"values": f.Values}}
	case filterBlosc2:
		spec = codec.Spec{Name: "hdf5_blosc2"}
	default:
		if name := cmp.Or(otherFilters[f.ID], f.Name); name != "" {
			return filter{}, unsupported("the HDF5 filter %d, %.40q", f.ID, name)
		}
		return filter{}, unsupported("the HDF5 filter %d", f.ID)
	}
	return filter{f.ID, spec}, nil
}

func bind(spec codec.Spec) (codec.BytesToBytes, error) {
	bound, err := codec.Bind(spec, codec.Input{Format: 3, DType: nd.Uint8, Encoded: true, Size: -1})
	if err != nil {
		return nil, err
	}
	stage, ok := bound.(codec.BytesToBytes)
	if !ok {
		return nil, unsupported("the codec %q has been replaced by one that takes no bytes", spec.Name)
	}
	return stage, nil
}

// unfilter undoes the filters that a chunk has not skipped. It must come to size bytes, which may lie in data.
func unfilter(filters []filter, skipped uint32, data []byte, size int) ([]byte, error) {
	type stage struct {
		codec.BytesToBytes
		name string
		room int
	}
	var stages []stage
	room := size
	for i, f := range filters {
		if skipped>>i&1 != 0 {
			continue
		}
		bound, err := bind(f.spec)
		if err != nil {
			return nil, err
		}
		stages = append(stages, stage{bound, f.spec.Name, room})
		room, _ = bound.EncodedBound(room)
		room = min(room, 2*size+1<<20)
	}
	for _, s := range slices.Backward(stages) {
		var err error
		data, err = s.Decode(make([]byte, s.room), data)
		if err != nil {
			return nil, fmt.Errorf("%w: codec %q: %w", errs.ErrDamaged, s.name, err)
		}
	}
	if len(data) != size {
		return nil, fmt.Errorf("%w: the chunk has %d bytes where %d belong", errs.ErrDamaged, len(data), size)
	}
	return data, nil
}

// apply filters data as HDF5 would have.
func (f filter) apply(data []byte) ([]byte, error) {
	// Two codecs refuse to write what HDF5 does, since Python's cannot read it:
	// bytes left over after a shuffle, and LZF without its size before it.
	spec, header := f.spec, 0
	switch f.id {
	case filterShuffle:
		size, err := spec.Config.Int("elementsize", 1)
		if err != nil || size > len(data) {
			return data, err
		}
		shuffled := make([]byte, len(data))
		kernel.Shuffle(shuffled, data, size)
		return shuffled, nil
	case filterLZF:
		spec.Config, header = codec.Config{"header": true}, 4
	}
	bound, err := bind(spec)
	if err != nil {
		return nil, err
	}
	room, _ := bound.EncodedBound(len(data))
	data, err = bound.Encode(make([]byte, 0, room), data)
	if err != nil {
		return nil, err
	}
	return data[header:], nil
}
