package lz

import "github.com/gozarr/zarr/internal/compress/entropy"

// Block is a stretch of input whose literals are alike, so that one code suits them.
type Block struct {
	Content   []byte
	Sequences []Sequence
	// Literals include those after the last sequence.
	Literals []byte
	Counts   entropy.Histogram // of Literals
}

// splitter ends a block where the literals change, as they do from one plane of shuffled numbers to the next.
type splitter struct {
	rest  Block // its Counts are those of the first counted literals
	block Block

	counted, bits int // of rest.Counts
}

func (s *splitter) reset(content []byte, sequences []Sequence, literals []byte) {
	s.rest.Content, s.rest.Sequences, s.rest.Literals = content, sequences, literals
	s.block.Content, s.block.Literals, s.counted = nil, nil, 0
}

// NextBlock returns the next part of what was parsed, which is valid until the next call. Some must be left.
func (p *Parser) NextBlock() *Block {
	s := &p.splitter
	s.cut(s.gather(p.effort.splitPiece, p.effort.splitBits))
	return &s.block
}

// gather counts literals into s.block until they change, and returns how many it took.
func (s *splitter) gather(minPiece, leastSaving int) int {
	const maxPiece = 16 << 10
	literals, counts, next := s.rest.Literals, &s.block.Counts, &s.rest.Counts
	taken, bits := s.counted, s.bits
	if taken > 0 {
		*counts = *next
	} else if len(literals) < 2*minPiece {
		counts.Count(literals)
		return len(literals)
	} else {
		counts.Count(literals[:minPiece])
		taken, bits = minPiece, entropy.Bits(counts[:])
	}
	for piece, calm := minPiece, 0; taken < len(literals); {
		n := min(piece, len(literals)-taken)
		next.Count(literals[taken:][:n])
		var both entropy.Histogram
		for c := range both {
			both[c] = counts[c] + next[c]
		}
		apart, together := entropy.Bits(next[:]), entropy.Bits(both[:])
		saved := together - bits - apart
		switch {
		case saved <= leastSaving:
			*counts, bits = both, together
			taken += n
			if taken >= calm {
				piece = min(2*piece, maxPiece)
			}
		case n > minPiece && saved > n/4:
			// A sharp change lies in the piece, and is worth finding.
			piece, calm = max(n/4, minPiece), taken+n
		default:
			s.counted, s.bits = n, apart
			return taken
		}
	}
	return taken
}

// cut moves the first n literals, and the sequences that end among them, from s.rest to s.block.
func (s *splitter) cut(n int) {
	rest := &s.rest
	size, count := len(rest.Content), len(rest.Sequences)
	if n < len(rest.Literals) {
		size, count = n, 0
		left := uint32(n)
		for ; count < len(rest.Sequences) && rest.Sequences[count].Literals <= left; count++ {
			left -= rest.Sequences[count].Literals
			size += int(rest.Sequences[count].Length)
		}
		if count < len(rest.Sequences) {
			rest.Sequences[count].Literals -= left
		}
	}
	s.block.Content, rest.Content = rest.Content[:size], rest.Content[size:]
	s.block.Sequences, rest.Sequences = rest.Sequences[:count], rest.Sequences[count:]
	s.block.Literals, rest.Literals = rest.Literals[:n], rest.Literals[n:]
}
