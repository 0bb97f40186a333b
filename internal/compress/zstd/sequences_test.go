package zstd

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gozarr/zarr/internal/compress/entropy"
	"github.com/gozarr/zarr/internal/compress/lz"
	"github.com/gozarr/zarr/internal/testing/sample"
)

// frameOf codes a block of the given sequences after stored history, and returns the frame and its content.
func frameOf(history, literals []byte, sequences []lz.Sequence) (frame, content []byte) {
	content = slices.Clone(history)
	used := 0
	for _, s := range sequences {
		content = append(content, literals[used:][:s.Literals]...)
		used += int(s.Literals)
		for range s.Length {
			content = append(content, content[len(content)-int(s.Offset)])
		}
	}
	frame = appendFrameHeader(nil, len(content), false)
	for piece := range slices.Chunk(history, maxBlockSize) {
		frame = append(appendBlockHeader(frame, blockRaw, len(piece), false), piece...)
	}
	e := takeEncoder()
	defer e.release()
	e.restart(initialRepeats)
	var counts entropy.Histogram
	counts.Count(literals[:used])
	size := e.literals.write(e.scratch[:], literals[:used], &counts)
	size += e.sequences.write(e.scratch[size:], sequences)
	return append(appendBlockHeader(frame, blockCompressed, size, true), e.scratch[:size]...), content
}

// These blocks are valid, but the search hardly ever produces them.
func TestRareBlocks(t *testing.T) {
	history, random := sample.Patchwork(11, 6<<20/sample.Step), rand.New(rand.NewPCG(5, 5))
	ordinary := func(n int) (sequences []lz.Sequence) {
		for range n {
			sequences = append(sequences, sequence(random.Uint32N(4), minMatch+random.Uint32N(9), 1+random.Uint32N(40)))
		}
		return sequences
	}
	most := make([]lz.Sequence, maxBlockSize/4)
	for i := range most {
		most[i] = sequence(uint32(i%2), minMatch, 1+random.Uint32N(9))
	}
	cases := [][]lz.Sequence{most, most[:longSequences], most[:longSequences-1], most[:0x80], most[:0x7F]}
	for i := range 16 {
		widest := sequence(1<<16+random.Uint32N(99), 1<<15+99, uint32(len(history)))
		cases = append(cases, slices.Concat(ordinary(1000+i), []lz.Sequence{widest}, ordinary(1000)))
	}
	r := newRig(t)
	for i, sequences := range cases {
		literals := history
		if i%2 == 0 {
			literals = bytes.Repeat([]byte{7}, maxBlockSize)
		}
		var frame, content []byte
		eachPath(func() {
			earlier := frame
			if frame, content = frameOf(history, literals, sequences); earlier != nil && !bytes.Equal(frame, earlier) {
				t.Fatalf("case %d: the twins disagree", i)
			}
		})
		if got, err := r.other.DecodeAll(frame, make([]byte, 0, len(content))); err != nil || !bytes.Equal(got, content) {
			t.Fatalf("case %d: the other decoder disagrees, error %v", i, err)
		}
		r.expect(t, frame, content)
	}
}

func sequence(literals, length, offset uint32) lz.Sequence {
	return lz.Sequence{Literals: literals, Length: length, Offset: offset}
}
