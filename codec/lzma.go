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

type bz2Codec struct {
	encodeCheck
	level int
}

func newBZ2(config Config, _ Input) (any, error) {
	c := &bz2Codec{}
	c.note(config.only("level"))
	c.level = c.tuning(config, "level", 1, 1, 9)
	return c, nil
}

func (*bz2Codec) EncodedBound(n int) (int, bool) { return n + n/4 + 1024, false }

func (c *bz2Codec) Encode(dst, src []byte) ([]byte, error) {
	if c.err != nil {
		return nil, c.err
	}
	return whole.Append(dst[:0], src, func(w io.Writer) (*bzip2writer.Writer, error) {
		return bzip2writer.NewWriter(w, &bzip2writer.WriterConfig{Level: c.level})
	})
}

func (*bz2Codec) Decode(dst, src []byte) ([]byte, error) {
	n, err := whole.Read(dst, bzip2.NewReader(bytes.NewReader(src)))
	return whole.First(dst, n, err)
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

type lzmaCodec struct {
	encodeCheck
	format int
	check  xz.Check
	chain  xz.Chain
}

func newLZMA(config Config, _ Input) (any, error) {
	format, err := config.intIn("format", lzmaXZ, lzmaAuto, lzmaRaw)
	if err != nil {
		return nil, err
	}
	unknown := config.only("format", "check", "preset", "filters")
	if unknown != nil && format == lzmaRaw {
		return nil, unknown
	}
	c := &lzmaCodec{format: format, check: xz.CheckCRC64}
	if config["filters"] != nil || format == lzmaRaw {
		c.chain, err = lzmaFilters(config["filters"])
		if err != nil && format == lzmaRaw {
			return nil, err
		}
	} else {
		c.chain, err = lzmaPreset(config)
	}
	c.note(cmp.Or(err, unknown))
	if config["filters"] != nil && format != lzmaRaw {
		c.note(fmt.Errorf(`%w setting: numcodecs reads "filters" only with "format" 3`, ErrUnsupported))
	}
	if check := c.tuning(config, "check", -1, -1, int(xz.CheckSHA256)); check >= 0 {
		c.check = xz.Check(check)
		if !c.check.Known() {
			c.note(badSetting("check", check, "-1, 0, 1, 4 or 10"))
		}
	}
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

func (*lzmaCodec) EncodedBound(n int) (int, bool) { return xz.Bound(n), false }

func (c *lzmaCodec) Encode(dst, src []byte) ([]byte, error) {
	switch {
	case c.err != nil:
		return nil, c.err
	case c.format == lzmaRaw:
		return xz.EncodeRaw(dst[:0], src, c.chain)
	case c.format == lzmaAlone:
		return xz.EncodeAlone(dst[:0], src, c.chain)
	}
	return xz.Encode(dst[:0], src, c.chain, c.check)
}

func (c *lzmaCodec) Decode(dst, src []byte) ([]byte, error) {
	if c.format == lzmaRaw {
		n, err := xz.DecodeRaw(dst, src, c.chain)
		return whole.First(dst, n, err)
	}
	n, err := xz.Decode(dst, src)
	return whole.First(dst, n, err)
}
