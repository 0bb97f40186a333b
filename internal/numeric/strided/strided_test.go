package strided

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestListsCopyElementsOfAnyWidthInOrder(t *testing.T) {
	const count, slots = 100, 40 // so that targets repeat
	r := rand.New(rand.NewPCG(1, 0))
	for width := 1; width <= 17; width++ {
		src := make([]byte, 3+slots*width)
		for i := range src {
			src[i] = byte(r.Uint32())
		}
		// The target is walked backwards, and has gaps.
		axis := Axis{Count: count, Dst: -(width + 1), Src: width}
		last := (slots - 1) * (width + 1)
		got, want := make([]byte, last+width), make([]byte, last+width)
		for range count {
			to, from := r.IntN(slots), r.IntN(slots)
			axis.DstAt = append(axis.DstAt, to)
			axis.SrcAt = append(axis.SrcAt, from)
			copy(want[last+to*axis.Dst:], src[3+from*width:][:width])
		}
		job := Job{Dst: Elements{Bytes: got}, DstOff: last, Src: Elements{Bytes: src}, SrcOff: 3, Axes: []Axis{axis}, Spans: []Span{{Len: width}}}
		job.Run()
		if !bytes.Equal(got, want) {
			t.Errorf("width %d: got %v, want %v", width, got, want)
		}
	}
}

func TestAFillSetsItsRowsAndNothingElse(t *testing.T) {
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 0))
		element := []byte{1, 2, 3, 4, 5, 6, 7, 8}[:1+r.IntN(8)]
		width, rows, columns := len(element), 1+r.IntN(40), []int{1, 2, 5, 64, 2000}[r.IntN(5)]
		pitch := columns*width + []int{0, 3, 64}[r.IntN(3)]
		got, want := make([]byte, rows*pitch), make([]byte, rows*pitch)
		for row := range rows {
			copy(want[row*pitch:], bytes.Repeat(element, columns))
		}
		job := Job{
			Dst: Elements{Bytes: got}, Src: Elements{Bytes: element}, Spans: []Span{{Len: width}}, Stream: r.IntN(2) == 0,
			Axes: []Axis{{Count: rows, Dst: pitch}, {Count: columns, Dst: width}},
		}
		job.Run()
		if !bytes.Equal(got, want) {
			t.Fatalf("seed %d: %d rows of %d elements of %d bytes are filled wrongly", seed, rows, columns, width)
		}
	}
}
