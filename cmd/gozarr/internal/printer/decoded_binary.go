package printer

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"math/bits"

	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// longestDate is the length of "-999999-12-31T23:59:59.999999999".
const longestDate = 32

// BinaryType returns the type of the decoded values. Integers that may be missing become floats,
// as in xarray. Dates become text, which has one length if fixed is set.
func (d *Decoded) BinaryType(fixed bool) nd.DType {
	t := d.traits.Type
	switch {
	case d.dates != nil && fixed:
		return nd.FixedString(longestDate)
	case d.dates != nil:
		return nd.String
	case d.traits.Packed:
		return nd.Float64
	case d.decoder == nil || !d.traits.Masked || d.isTimeType():
		return t
	case t == nd.Float32 || t.Size() <= 2:
		return nd.Float32
	}
	return nd.Float64
}

// WriteBinary writes a block of stored elements in the canonical form of t, which is from [Decoded.BinaryType].
func (d *Decoded) WriteBinary(w io.Writer, t nd.DType, block nd.View) error {
	if d.decoder == nil || d.dates == nil && !d.traits.Packed && !d.traits.Masked {
		return blocks.WriteCanonical(w, block)
	}
	var values []float64
	var out []byte
	return eachRun(block, func(run nd.View) error {
		data, err := run.Bytes()
		if err != nil {
			return err
		}
		values = d.decoder.Append(values[:0], data)
		switch {
		case d.dates != nil:
			out, err = d.appendDates(out[:0], t, data)
		case d.isTimeType():
			out = appendTimes(out[:0], values, data)
		default:
			out = appendFloats(out[:0], t, values)
			err = d.checkNotRounded(values, data)
		}
		if err == nil {
			_, err = w.Write(out)
		}
		return err
	})
}

func appendFloats(out []byte, t nd.DType, values []float64) []byte {
	if t == nd.Float64 {
		return append(out, mem.Bytes(values)...)
	}
	for _, x := range values {
		out = binary.LittleEndian.AppendUint32(out, math.Float32bits(float32(x)))
	}
	return out
}

// appendTimes appends stored times, with NumPy's "not a time" for those whose values are missing.
func appendTimes(out []byte, values []float64, data []byte) []byte {
	for i, x := range values {
		count := binary.LittleEndian.Uint64(data[8*i:])
		if math.IsNaN(x) {
			count = 1 << 63
		}
		out = binary.LittleEndian.AppendUint64(out, count)
	}
	return out
}

func (d *Decoded) appendDates(out []byte, t nd.DType, data []byte) ([]byte, error) {
	instants, err := d.dates.Append(nil, data)
	if err != nil {
		return nil, errs.In(d.name, err)
	}
	for _, instant := range instants {
		date := cmp.Or(instant.String(), "NaT")
		if t == nd.String {
			out = append(binary.LittleEndian.AppendUint32(out, uint32(len(date))), date...)
			continue
		}
		for _, r := range date {
			out = binary.LittleEndian.AppendUint32(out, uint32(r))
		}
		out = append(out, make([]byte, 4*(longestDate-len(date)))...)
	}
	return out, nil
}

// checkNotRounded fails if one of some values is not the integer that is stored.
func (d *Decoded) checkNotRounded(values []float64, data []byte) error {
	const significantBits = 53
	if !d.traits.IsWide() {
		return nil
	}
	for i, x := range values {
		element := data[8*i:][:8]
		size := binary.LittleEndian.Uint64(element)
		if x < 0 {
			size = -size
		}
		if !math.IsNaN(x) && bits.Len64(size)-bits.TrailingZeros64(size) > significantBits {
			return errs.In(d.name, fmt.Errorf("%w: only a float64 can say what is missing, and it would round %s; csv and json keep every digit",
				nd.ErrType, display.Value(d.traits.Type, element)))
		}
	}
	return nil
}
