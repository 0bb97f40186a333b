package imagecodecs

import (
	"fmt"
	"math"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/codec/internal/zfpchunk"
	"github.com/gozarr/zarr/internal/compress/zfp"
	"github.com/gozarr/zarr/internal/numeric/number"
)

func init() {
	adapter.Register("zfp", newZFP, codec.Lossy(func(config codec.Config) bool {
		o := &adapter.Options{Config: config}
		return !zfpMode(o, zfp.Field{}).IsLossless() || o.EncodeErr != nil
	}))
}

// zfpMode reads the settings that only encoding needs, since each stream states its mode.
// Python cuts the level to an integer, so it has no expert mode, and a tolerance of 0.5 would be 0.
func zfpMode(o *adapter.Options, f zfp.Field) zfp.Mode {
	const unlimited, rate, precision, accuracy, reversible = 0, 2, 3, 4, 5
	mode := o.Enum("mode", reversible, map[string]int{
		"none": unlimited, "reversible": reversible, "rate": rate, "precision": precision, "accuracy": accuracy,
		"fixed_rate": rate, "fixed_precision": precision, "fixed_accuracy": accuracy,
	})
	if o.Value("level") == nil && (mode == rate || mode == accuracy) {
		o.FailEncode(fmt.Errorf(`%w setting: this "mode" needs a "level"`, codec.ErrUnsupported))
	}
	switch mode {
	case unlimited:
		return zfp.FixedPrecision(0)
	case rate:
		return zfp.FixedRate(float64(o.Level("level", 0, 0, math.MaxInt)), f.Type, len(f.Shape))
	case precision:
		return zfp.FixedPrecision(o.Level("level", 0, 0, math.MaxInt))
	case accuracy:
		return zfp.FixedAccuracy(float64(o.Level("level", 0, 0, math.MaxInt)))
	}
	return zfp.Reversible()
}

func newZFP(o *adapter.Options) any {
	coder, err := zfpchunk.New(o.In.Shape, o.In.DType, o.In.Fill, o.In.After)
	if err != nil || !coder.IsNative() || o.In.BigEndian {
		o.Fail(o.WrongChunk("little-endian int32, int64, float32 or float64"))
		return nil
	}
	// Threads do not change a stream, and a header overrides the rest.
	for _, key := range []string{"execution", "chunksize", "numthreads", "shape", "dtype", "strides"} {
		o.Value(key)
	}
	coder.Header = zfp.FullHeader
	if !o.Bool("header", true) {
		coder.Header = zfp.ModeHeader
		readZFPField(o, coder)
	}
	coder.Mode = zfpMode(o, coder.Field)
	if err := coder.CheckEncode(); err != nil {
		o.FailEncode(fmt.Errorf("%w for writing: %w", codec.ErrUnsupported, err))
	}
	t := o.WholeChunks(coder.Size(), coder.Bound(), coder.Encode, coder.Decode)
	t.Memory = coder.WorkingMemory
	return t.AsArrayToBytes()
}

// readZFPField reads the settings that stand for a header in Zarr v2.
func readZFPField(o *adapter.Options, coder *zfpchunk.Coder) {
	if len(o.In.Shape) == 0 || o.In.Format == 2 && (o.Config["shape"] == nil || o.Config["dtype"] == nil) {
		o.PythonMisreads(`a stream without its header, unless it has axes and in Zarr v2 "shape" and "dtype"`)
	}
	if o.Config["strides"] != nil {
		o.Fail(o.Unsupported("strides"))
	}
	if name := o.Config["dtype"]; name != nil {
		dtype, bigEndian, err := number.ParseDType(fmt.Sprint(name))
		if err != nil || bigEndian || dtype != o.In.DType {
			o.Fail(o.Unsupported("dtype"))
		}
	}
	shape, err := o.Config.Ints("shape", coder.Field.Shape)
	if err != nil || !coder.HasOrderOf(shape) {
		o.Fail(o.WrongChunk(fmt.Sprintf(`the "shape" %.80v`, fmt.Sprint(o.Config["shape"]))))
		return
	}
	coder.Field.Shape = shape
	if _, err := coder.Field.Size(); err != nil {
		o.Fail(fmt.Errorf("%w chunk: %w", codec.ErrUnsupported, err))
	}
}
