package pco

import (
	"fmt"
	"math"
	"slices"
)

// A deltaKind says from what a latent is predicted.
type deltaKind int

const (
	none        deltaKind = iota
	consecutive           // the one before it, up to seven times over
	lookback              // an earlier one, whose distance another variable gives
	conv1                 // a weighted sum of those before it
)

const (
	maxWindowLog = 24
	maxWeights   = 32
)

// A delta is the delta encoding of a chunk.
type delta struct {
	kind deltaKind
	// stateSize is how many latents the metadata of a page holds.
	stateSize int
	// window is how far back lookback and conv1 reach.
	window      int
	inSecondary bool

	weights [maxWeights]int64 // after zeros, so that the last is that of the newest latent
	bias    int64
	shift   uint
	mask    uint64 // of the bits of a latent
}

var noDelta delta

func (d *delta) ofSecondary() *delta {
	if d.inSecondary {
		return d
	}
	return &noDelta
}

// read reads the delta encoding of primary latents that have that many bits.
func (d *delta) read(r *reader, version, bits int) error {
	*d = delta{}
	if version < 3 {
		d.stateSize = r.readInt(3)
		if d.stateSize > 0 {
			d.kind = consecutive
		}
		return nil
	}
	d.kind = deltaKind(r.readInt(4))
	switch d.kind {
	case none:
	case consecutive:
		d.stateSize = r.readInt(3)
		d.inSecondary = r.read(1) == 1
		if d.stateSize == 0 {
			return corrupt("consecutive differences of order 0")
		}
	case lookback:
		windowLog := r.readInt(5) + 1
		stateLog := r.readInt(4)
		d.inSecondary = r.read(1) == 1
		if windowLog > maxWindowLog || stateLog > windowLog {
			return corrupt("a lookback window of 2^%d numbers, with 2^%d to begin with", windowLog, stateLog)
		}
		d.window = 1 << windowLog
		d.stateSize = 1 << stateLog
	case conv1:
		return d.readConv1(r, bits)
	default:
		return fmt.Errorf("%w, or a newer format: unknown delta encoding %d", ErrCorrupt, d.kind)
	}
	return nil
}

func (d *delta) readConv1(r *reader, bits int) error {
	d.shift = uint(r.read(5))
	d.bias = int64(r.read(64) ^ 1<<63)
	d.window = r.readInt(5) + 1
	d.stateSize = d.window
	d.mask = 1<<bits - 1
	largest := math.Abs(float64(d.bias))
	for i := maxWeights - d.window; i < maxWeights; i++ {
		d.weights[i] = int64(r.read(32)) - 1<<31
		largest += math.Ldexp(math.Abs(float64(d.weights[i])), bits)
	}
	// The format sums in twice the bits of a latent.
	if bits > 32 || int(d.shift) >= 2*bits || largest >= math.Ldexp(1, 2*bits-1) {
		return corrupt("the sums of its conv1 delta encoding may overflow")
	}
	return nil
}

// A predictor undoes the delta encoding of one variable.
type predictor[L lane] struct {
	delta *delta
	// history[:known] are the latest latents, of which the last stateSize are yet to be returned.
	// Under consecutive differences it holds the running sums instead.
	history  []L
	known    int
	restored [batchSize]L
}

// readFirst reads the latents with which a page of count numbers begins.
func (p *predictor[L]) readFirst(r *reader, bits, count int) {
	p.known = p.delta.stateSize
	// With room for two windows, each latent is moved at most once.
	size := p.known + min(2*p.delta.window, count) + 2*batchSize
	p.history = slices.Grow(p.history[:0], size)[:size]
	for i := 0; i < p.known && !r.overrun(); i++ {
		p.history[i] = L(r.read(bits))
	}
}

// restore returns the next batch of latents, given n differences.
func (p *predictor[L]) restore(stored *[batchSize]L, n int, lookbacks *[batchSize]uint32) (*[batchSize]L, error) {
	switch p.delta.kind {
	case none:
		return stored, nil
	case consecutive:
		for i := p.known - 1; i >= 0; i-- {
			p.history[i] = accumulate(&p.restored, stored, p.history[i])
			stored = &p.restored
		}
		return stored, nil
	}
	if p.known+batchSize > len(p.history) {
		p.known = copy(p.history, p.history[p.known-p.delta.window:p.known])
	}
	if p.delta.kind == conv1 {
		convolve(p.history[p.known-p.delta.window:], stored[:n], p.delta)
	} else if !lookBack(p.history[:p.known+n], stored[:n], lookbacks[:n], p.delta.window) {
		return nil, corrupt("a lookback lies outside its window")
	}
	batch := p.history[p.known-p.delta.stateSize:]
	p.known += batchSize // n is less only once the page has no more differences
	return (*[batchSize]L)(batch), nil
}

// lookBack sets the last len(differences) latents of history, and reports whether all lookbacks were valid.
// Latents before the start of the page count as zero.
// The loop is quicker with registers of its own.
//
//go:noinline
func lookBack[L lane](history, differences []L, lookbacks []uint32, window int) bool {
	start := len(history) - len(differences)
	out := history[start:][:len(differences)]
	lookbacks = lookbacks[:len(differences)]
	for i, latent := range differences {
		between := uint(lookbacks[i] - 1)
		if between >= uint(window) {
			return false
		}
		if from := uint(start-1+i) - between; from < uint(len(history)) {
			latent += history[from]
		}
		out[i] = latent
	}
	return true
}

// convolve sets the latents that follow the first d.window of history.
func convolve[L lane](history, differences []L, d *delta) {
	var latents [maxWeights + batchSize]int64
	for i, latent := range history[:d.window] {
		latents[maxWeights-d.window+i] = int64(latent)
	}
	out, w := history[d.window:][:len(differences)], &d.weights
	// The two newest latents are kept apart, so that the sum of the others need not wait for them.
	second, newest := latents[maxWeights-2], latents[maxWeights-1]
	for i, difference := range differences[:min(len(differences), batchSize)] {
		x, sum := (*[maxWeights]int64)(latents[i:]), d.bias
		if d.window > 2 {
			sum += dot4(w, x, 26)
		}
		if d.window > 6 {
			sum += dot4(w, x, 22) + dot4(w, x, 18)
		}
		if d.window > 14 {
			sum += dot4(w, x, 14) + dot4(w, x, 10)
		}
		if d.window > 22 {
			sum += dot4(w, x, 6) + dot4(w, x, 2) + w[1]*x[1] + w[0]*x[0]
		}
		sum += w[30] * second
		second = newest
		prediction := max(sum+w[31]*newest, 0) >> (d.shift & 63)
		newest = (prediction + int64(difference)) & int64(d.mask)
		latents[maxWeights+i] = newest
		out[i] = L(newest)
	}
}

func dot4(w, x *[maxWeights]int64, i int) int64 {
	return w[i]*x[i] + w[i+1]*x[i+1] + w[i+2]*x[i+2] + w[i+3]*x[i+3]
}
