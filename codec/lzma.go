package codec

import (
	"bytes"
	"cmp"
	"compress/bzip2"
	"fmt"
	"io"
	"math"

	bzip2writer "github.com/dsnet/compress/bzip2"

	"github.com/gozarr/zarr/internal/compress/whole"
	"github.com/gozarr/zarr/internal/compress/xz"
)

func newBZ2(config Config, _ Input) (any, error) {
	c := &compressor{bound: func(n int) int { return n + n/4 + 1024 }}
	c.note(config.only("level"))
	level := c.tuning(config, "level", 1, 1, 9)
	c.encode = func(dst, src []byte) ([]byte, error) {
		return whole.Append(dst, src, func(w io.Writer) (*bzip2writer.Writer, error) {
			return bzip2writer.NewWriter(w, &bzip2writer.WriterConfig{Level: level})
		})
	}
	c.decode = func(dst, src []byte) (int, error) { return whole.Read(dst, bzip2.NewReader(bytes.NewReader(src))) }
	c.memory = func(_ int, encoding bool) int { return bz2Memory(level, encoding) }
	return c, nil
}

// The values of lzma's "format", as in Python's lzma module.
const (
	lzmaAuto = iota
	lzmaXZ
	lzmaAlone
	lzmaRaw
)

// lzmaExtreme is a flag on a preset that asks for a longer search.
const lzmaExtreme = 1 << 31

func newLZMA(config Config, _ Input) (any, error) {
	format, err := config.intIn("format", lzmaXZ, lzmaAuto, lzmaRaw)
	if err != nil {
		return nil, err
	}
	unknown := config.only("format", "check", "preset", "filters")
	if unknown != nil && format == lzmaRaw {
		return nil, unknown
	}
	var chain xz.Chain
	if config["filters"] != nil || format == lzmaRaw {
		chain, err = lzmaFilters(config["filters"])
		if err != nil && format == lzmaRaw {
			return nil, err
		}
	} else {
		chain, err = lzmaPreset(config)
	}
	c := &compressor{bound: xz.Bound, decode: xz.Decode}
	c.note(cmp.Or(err, unknown))
	if config["filters"] != nil && format != lzmaRaw {
		c.note(fmt.Errorf(`%w setting: numcodecs reads "filters" only with "format" 3`, ErrUnsupported))
	}
	check := xz.CheckCRC64
	if n := c.tuning(config, "check", -1, -1, int(xz.CheckSHA256)); n >= 0 {
		check = xz.Check(n)
		if !check.Known() {
			c.note(badSetting("check", n, "-1, 0, 1, 4 or 10"))
		}
	}
	switch format {
	case lzmaRaw:
		c.encode = func(dst, src []byte) ([]byte, error) { return xz.EncodeRaw(dst, src, chain) }
		c.decode = func(dst, src []byte) (int, error) { return xz.DecodeRaw(dst, src, chain) }
	case lzmaAlone:
		c.encode = func(dst, src []byte) ([]byte, error) { return xz.EncodeAlone(dst, src, chain) }
	default:
		c.encode = func(dst, src []byte) ([]byte, error) { return xz.Encode(dst, src, chain, check) }
	}
	c.memory = func(size int, encoding bool) int { return lzmaMemory(chain, size, encoding) }
	return c, nil
}

func lzmaPreset(config Config) (xz.Chain, error) {
	preset, err := config.Float("preset", 6)
	level, ok := asInt(math.Mod(preset, lzmaExtreme))
	if err != nil || !ok || level < 0 || level > 9 {
		return xz.Chain{}, badSetting("preset", config["preset"], "from 0 to 9")
	}
	return xz.Preset(level), nil
}

func lzmaFilters(value any) (xz.Chain, error) {
	unsupported := badSetting("filters", value, "up to three delta filters and then LZMA1 or LZMA2")
	filters, _ := asList(value)
	if len(filters) == 0 || len(filters) > 4 {
		return xz.Chain{}, unsupported
	}
	var deltas []int
	for _, item := range filters[:len(filters)-1] {
		filter, _ := asConfig(item)
		distance, err := filter.intIn("dist", 1, 1, 256)
		if id, _ := asInt(filter["id"]); id != xz.FilterDelta || err != nil {
			return xz.Chain{}, unsupported
		}
		if err := filter.only("dist"); err != nil {
			return xz.Chain{}, err
		}
		deltas = append(deltas, distance)
	}
	last, _ := asConfig(filters[len(filters)-1])
	// Writers that hold JSON numbers as floats round the number of LZMA1.
	id, _ := asFloat(last["id"])
	if id != xz.FilterLZMA1 && id != xz.FilterLZMA2 {
		return xz.Chain{}, unsupported
	}
	chain, err := lzmaPreset(last)
	chain.Deltas, chain.LZMA1 = deltas, id == xz.FilterLZMA1
	read := func(field *int, key string, lo, hi int) {
		n, bad := last.intIn(key, *field, lo, hi)
		*field, err = n, cmp.Or(err, bad)
	}
	read(&chain.DictSize, "dict_size", 4096, math.MaxInt32)
	read(&chain.LP, "lp", 0, 4)
	read(&chain.LC, "lc", 0, 4-chain.LP)
	read(&chain.PB, "pb", 0, 4)
	return chain, err
}
