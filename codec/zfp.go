package codec

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/gozarr/zarr/codec/internal/zfpchunk"
	"github.com/gozarr/zarr/internal/compress/whole"
	"github.com/gozarr/zarr/internal/compress/zfp"
	"github.com/gozarr/zarr/internal/format/registry"
	"github.com/gozarr/zarr/nd"
)

func init() {
	registry.Add("zfp", registry.Entry{
		Factory: Factory(newZFP), Kind: registry.ArrayCompressor, Formats: registry.OnlyV3, Lossy: zfpIsLossy(zfpMode),
		Settings: []string{"mode", "rate", "precision", "tolerance", "minbits", "maxbits", "maxprec", "minexp"},
	})
	registry.Add("zfpy", registry.Entry{
		Factory: Factory(newZFPY), Kind: registry.ArrayCompressor, Formats: registry.PrefixedInV3, Lossy: zfpIsLossy(zfpyMode),
		// numcodecs stores compression_kwargs, and makes it anew from the others.
		Settings: []string{"mode", "rate", "precision", "tolerance", "compression_kwargs"},
	})
}

func zfpIsLossy(modeOf func(Config, zfp.Field) (zfp.Mode, error)) func(map[string]any) bool {
	return func(config map[string]any) bool {
		mode, err := modeOf(config, zfp.Field{})
		return err != nil || !mode.IsLossless()
	}
}

// zfpCodec is what the registered zfp and numcodecs' zfpy share.
type zfpCodec struct {
	encodeCheck
	coder *zfpchunk.Coder
}

func bindZFP(in Input, header zfp.Header) (zfpCodec, error) {
	coder, err := zfpchunk.New(in.Shape, in.DType, in.Fill, in.After)
	if err != nil {
		return zfpCodec{}, fmt.Errorf("%w chunk: %w", ErrUnsupported, err)
	}
	coder.Header = header
	return zfpCodec{coder: coder}, nil
}

// refuseWriting ignores nil.
func (c *zfpCodec) refuseWriting(reason error) {
	if reason != nil {
		c.note(fmt.Errorf("%w for writing: %w", ErrUnsupported, reason))
	}
}

func (c zfpCodec) WorkingMemory(size int, encoding bool) int {
	return c.coder.WorkingMemory(size, encoding)
}

func (zfpCodec) EncodedSize() int { return -1 }

func (c zfpCodec) EncodeElements(dst []byte, src nd.Elements) ([]byte, error) {
	if c.err != nil {
		return nil, c.err
	}
	return c.coder.Encode(dst, src.Bytes)
}

func (c zfpCodec) DecodeElements(dst nd.Elements, src []byte) error {
	return c.coder.Decode(dst.Bytes, src)
}

// zfpMode reads the settings of the registered codec.
func zfpMode(config Config, f zfp.Field) (zfp.Mode, error) {
	const reversible, rate, precision, accuracy = 0, 1, 2, 3
	name, err := config.choice("mode", "", "reversible", "fixed_rate", "fixed_precision", "fixed_accuracy", "expert")
	if err != nil {
		return zfp.Mode{}, err
	}
	keys := [][]string{{}, {"rate"}, {"precision"}, {"tolerance"}, {"minbits", "maxbits", "maxprec", "minexp"}}[name]
	err = cmp.Or(config.require(keys...), config.only(append(keys, "mode")...))
	integer := func(key string, least int) int {
		n, intErr := config.intIn(key, 0, least, min(math.MaxUint32, math.MaxInt))
		err = cmp.Or(err, intErr)
		return n
	}
	amount := func(key string) float64 {
		x, floatErr := config.Float(key, 0)
		if err = cmp.Or(err, floatErr); !(x >= 0) {
			err = badSetting(key, x, "0 or more")
		}
		return x
	}
	var mode zfp.Mode
	switch name {
	case reversible:
		mode = zfp.Reversible()
	case rate:
		mode = zfp.FixedRate(amount("rate"), f.Type, len(f.Shape))
	case precision:
		mode = zfp.FixedPrecision(integer("precision", 0))
	case accuracy:
		mode = zfp.FixedAccuracy(amount("tolerance"))
	default:
		mode.MinBits = integer("minbits", 0)
		mode.MaxBits = integer("maxbits", 0)
		mode.MaxPrec = integer("maxprec", 1)
		mode.MinExp = integer("minexp", math.MinInt32)
	}
	return mode, err
}

func newZFP(config Config, in Input) (any, error) {
	if err := in.needElements(); err != nil {
		return nil, err
	}
	c, err := bindZFP(in, zfp.NoHeader)
	if err != nil {
		return nil, err
	}
	field := c.coder.Field
	if c.coder.Mode, err = zfpMode(config, field); err != nil {
		return nil, err
	}
	_, err = field.Size()
	if err = cmp.Or(err, c.coder.Mode.Check()); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnsupported, err)
	}
	c.refuseWriting(c.coder.CheckEncode())
	if config["tolerance"] != nil && !field.Type.IsFloat() {
		c.refuseWriting(fmt.Errorf("the mode fixed_accuracy is for floats, not %v", in.DType))
	}
	if config["rate"] == nil || len(field.Shape) == zarrsRank {
		return c, nil
	}

	bits := c.coder.Mode.MaxBits
	c.refuseWriting(fmt.Errorf(`zarrs would misread the mode fixed_rate unless a chunk has %d axes; the same stream is `+
		`{"mode": "expert", "minbits": %d, "maxbits": %[2]d, "maxprec": 64, "minexp": -1074}`, zarrsRank, bits))
	rate, err := config.Float("rate", 0)
	ofZarrs := *c.coder
	ofZarrs.Mode = zfp.FixedRate(rate, field.Type, zarrsRank)
	return zfpEitherRate{c, &ofZarrs}, err
}

// zarrsRank is the number of axes for which zarrs turns a rate into the bits of a block, whatever the chunk has.
const zarrsRank = 3

// zfpEitherRate reads a fixed rate as it is specified or as zarrs takes it. The size of a stream tells which.
type zfpEitherRate struct {
	zfpCodec
	ofZarrs *zfpchunk.Coder
}

func (c zfpEitherRate) DecodeElements(dst nd.Elements, src []byte) error {
	if zfp.HasSize(c.ofZarrs.Field, c.ofZarrs.Mode, len(src)) {
		return c.ofZarrs.Decode(dst.Bytes, src)
	}
	return c.coder.Decode(dst.Bytes, src)
}

// zfpyMode reads the settings of numcodecs. The mode picks one of the others, and is reversible if that is negative.
func zfpyMode(config Config, f zfp.Field) (zfp.Mode, error) {
	const rate, precision, accuracy, reversible = 2, 3, 4, 5
	number, err := config.intIn("mode", accuracy, rate, reversible)
	if err != nil || number == reversible {
		return zfp.Reversible(), err
	}
	amount, err := config.Float([]string{rate: "rate", precision: "precision", accuracy: "tolerance"}[number], -1)
	switch {
	case !(amount >= 0):
		return zfp.Reversible(), err
	case number == rate:
		return zfp.FixedRate(amount, f.Type, len(f.Shape)), nil
	case number == precision:
		planes, err := config.Int("precision", 0)
		return zfp.FixedPrecision(planes), err
	}
	return zfp.FixedAccuracy(amount), nil
}

func newZFPY(config Config, in Input) (any, error) {
	if in.BigEndian {
		return nil, fmt.Errorf("%w type: it takes no big-endian numbers", ErrUnsupported)
	}
	c, err := bindZFP(in, zfp.FullHeader)
	if err != nil {
		return nil, err
	}
	// Each stream states its own mode.
	c.coder.Mode, err = zfpyMode(config, c.coder.Field)
	c.note(err)
	if !c.coder.IsNative() {
		c.refuseWriting(errors.New("zfpy takes int32, int64, float32 or float64, not " + in.DType.String()))
	}
	c.refuseWriting(c.coder.CheckEncode())
	if in.Encoded && in.Format == 2 {
		return zfpyInV2{zfpCodec: c}, nil
	}
	return c, in.needElements()
}

// zfpyInV2 takes the bytes of a chunk for its elements.
type zfpyInV2 struct {
	zfpCodec
	plainBytes
}

func (c zfpyInV2) EncodedBound(int) (int, bool) { return c.coder.Bound(), false }

func (c zfpyInV2) Encode(dst, src []byte) ([]byte, error) {
	return c.EncodeElements(dst, nd.Elements{Bytes: src})
}

func (c zfpyInV2) Decode(dst, src []byte) ([]byte, error) {
	dst, err := whole.Room(dst, c.coder.Size())
	if err != nil {
		return nil, err
	}
	return dst, c.coder.Decode(dst, src)
}
