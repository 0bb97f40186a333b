package layout

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/zarr/codec"
)

// leveled describes a compressor that takes one number.
type leveled struct {
	least, most, usual int
	spec               func(level int) codec.Spec
}

func keyed(name, key string) func(int) codec.Spec {
	return func(level int) codec.Spec { return codec.Spec{Name: name, Config: codec.Config{key: level}} }
}

var compressors = map[string]leveled{
	"zstd": {-131072, 22, 3, codec.Zstd},
	"gzip": {0, 9, 5, codec.Gzip},
	"zlib": {0, 9, 5, keyed("zlib", "level")},
	"lz4":  {1, 65537, 1, keyed("lz4", "acceleration")},
	"bz2":  {1, 9, 9, keyed("bz2", "level")},
	"lzma": {0, 9, 6, keyed("lzma", "preset")},
}

// Compressors returns the names that ParseCompressor knows.
func Compressors() []string {
	return []string{"none", "zstd", "gzip", "blosc", "zlib", "lz4", "bz2", "lzma"}
}

// ParseCompressor reads a name with options after colons: "zstd:9",
// "blosc:zstd:5:bitshuffle". For "none" the result is empty but not nil.
func ParseCompressor(text string) ([]codec.Spec, error) {
	words := strings.Split(text, ":")
	name, options := words[0], words[1:]
	if text == "none" {
		return []codec.Spec{}, nil
	}
	if name == "blosc" {
		return parseBlosc(options)
	}
	c, ok := compressors[name]
	if !ok {
		return nil, fmt.Errorf("choose from %s", strings.Join(Compressors(), ", "))
	}
	level := c.usual
	if len(options) > 0 {
		var err error
		level, err = strconv.Atoi(options[0])
		if err != nil || len(options) > 1 || level < c.least || level > c.most {
			return nil, fmt.Errorf("%s takes one level, from %d to %d", name, c.least, c.most)
		}
	}
	return []codec.Spec{c.spec(level)}, nil
}

func parseBlosc(options []string) ([]codec.Spec, error) {
	inners := []string{"lz4", "lz4hc", "blosclz", "snappy", "zlib", "zstd"}
	shuffles := []string{"noshuffle", "shuffle", "bitshuffle"}
	inner := "lz4"
	level := 5
	shuffle := "shuffle"
	for _, option := range options {
		switch n, err := strconv.Atoi(option); {
		case err == nil && n >= 0 && n <= 9:
			level = n
		case slices.Contains(inners, option):
			inner = option
		case slices.Contains(shuffles, option):
			shuffle = option
		default:
			return nil, fmt.Errorf("blosc has no option %q; it takes a compressor (%s), a level from 0 to 9 and a shuffle (%s)",
				option, strings.Join(inners, ", "), strings.Join(shuffles, ", "))
		}
	}
	return []codec.Spec{codec.Blosc(inner, level, shuffle)}, nil
}

// ParseFormat reads a version of the Zarr format.
func ParseFormat(text string) (int, error) {
	if text != "2" && text != "3" {
		return 0, errors.New("choose 2 or 3")
	}
	return strconv.Atoi(text)
}
