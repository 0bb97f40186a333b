package cf

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/nd"
)

// Decoder turns stored numbers into what they stand for. It is safe for concurrent use.
type Decoder struct {
	stored        number.Type
	missing       []missingValue
	scale, offset float64
}

// missingValue has its bits too, since a float64 cannot tell large integers apart.
type missingValue struct {
	number float64
	bits   []byte
}

// NewDecoder fails with [nd.ErrType] unless the encoding is that of real numbers, booleans or times.
func NewDecoder(e Encoding) (*Decoder, error) {
	stored, ok := number.Of(e.meant)
	if !ok {
		return nil, fmt.Errorf("%w: %v is not a type of real numbers", nd.ErrType, e.dtype)
	}
	d := &Decoder{stored: stored, scale: e.scale, offset: e.offset}
	var block [number.Block]float64
	for _, bits := range e.storedMissing() {
		d.missing = append(d.missing, missingValue{stored.Floats(&block, bits)[0], bits})
	}
	return d, nil
}

// Append appends the values of the stored elements in data, with NaN for those that are missing.
func (d *Decoder) Append(values []float64, data []byte) []float64 {
	var block [number.Block]float64
	size := d.stored.Size
	for part := range slices.Chunk(data, number.Block*size) {
		for i, x := range d.stored.Floats(&block, part) {
			for _, m := range d.missing {
				if x == m.number && (d.stored.Float || bytes.Equal(m.bits, part[i*size:][:size])) {
					x = math.NaN()
				}
			}
			values = append(values, x*d.scale+d.offset)
		}
	}
	return values
}

// Unmasked returns the encoding without the missing values that were declared for it.
// That suits a coordinate, which has no gaps although it may pass through the fill value.
func (e Encoding) Unmasked() Encoding {
	e.missing = nil
	e.zeroInDoubt = false
	return e
}

// UnixTime says what a decoded value x means as a date: origin + x*step seconds since 1970.
// It reports false unless the values are dates of the standard or proleptic Gregorian calendar.
func (e Encoding) UnixTime() (origin, step float64, ok bool) {
	e.scale, e.offset = 1, 0 // a decoder has applied them
	c, err := e.clock()
	if err != nil || c.calendar != gregorian {
		return 0, 0, false
	}
	origin, _ = c.origin.Float64()
	step, _ = c.step.Float64()
	return origin, step, true
}
