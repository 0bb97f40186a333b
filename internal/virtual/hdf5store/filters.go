package hdf5store

import (
	"cmp"
	"fmt"

	"github.com/gozarr/zarr/codec"
	_ "github.com/gozarr/zarr/codec/imagecodecs" // for LZF and szip
	"github.com/gozarr/zarr/internal/format/hdf5"
	"github.com/gozarr/zarr/internal/virtual"
)

// The registered numbers of filters.
const (
	filterDeflate     = 1
	filterShuffle     = 2
	filterFletcher32  = 3
	filterSzip        = 4
	filterNBit        = 5
	filterScaleOffset = 6
	filterBzip2       = 307
	filterLZF         = 32000
	filterBlosc       = 32001
	filterLZ4         = 32004
	filterBitshuffle  = 32008
	filterZFP         = 32013
	filterZstd        = 32015
	filterJPEGLS      = 32018
	filterBitGroom    = 32022
	filterBitRound    = 32023
	filterBlosc2      = 32026
	filterHTJ2K       = 32033
)

// otherFilters names those that are not supported. Files name them at length, or not at all.
var otherFilters = map[int]string{
	305: "LZO", 32003: "Snappy", 32014: "fpzip", 32017: "SZ", 32019: "JPEG", 32020: "VBZ",
	32024: "SZ3", 32025: "Delta-Rice", 32027: "FLAC", 32028: "SPERR",
}

// filter is an HDF5 filter.
type filter struct {
	hdf5.Filter
	// spec is the codec that stores the same bytes, or that decode needs. It has no name if there is none.
	spec codec.Spec
	// decode, unless nil, undoes the filter, given its parameters.
	decode func(dst, src []byte, values []int) ([]byte, error)
}

// unknownFilter stands for a filter that is not supported. No codec has the name of its spec.
func unknownFilter(f hdf5.Filter, remark string) filter {
	name := fmt.Sprint("HDF5 filter ", f.ID)
	if remark = cmp.Or(remark, otherFilters[f.ID], f.Name); remark != "" {
		name += fmt.Sprintf(" (%.40s)", virtual.Text(remark))
	}
	return filter{Filter: f, spec: codec.Spec{Name: name}}
}

func filterOf(f hdf5.Filter, elementSize int) filter {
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
	case filterSzip:
		spec = codec.Spec{Name: "imagecodecs_szip", Config: codec.Config{
			"options_mask": value(0, 0), "pixels_per_block": value(1, 0), "bits_per_pixel": value(2, 0), "pixels_per_scanline": value(3, 0),
			"header": true,
		}}
	case filterNBit:
		return filter{Filter: f, decode: hdf5.DecodeNBit}
	case filterScaleOffset:
		return filter{Filter: f, decode: hdf5.DecodeScaleOffset}
	case filterJPEGLS:
		return jpegLSPicture(value).filter(f)
	case filterHTJ2K:
		return htj2kPicture(value).filter(f)
	case filterBitGroom, filterBitRound:
		return filter{Filter: f} // they store the numbers that they have rounded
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
			return unknownFilter(f, fmt.Sprint("bitshuffle with the compressor ", value(4, 0)))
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
		return unknownFilter(f, "")
	}
	return filter{Filter: f, spec: spec}
}
