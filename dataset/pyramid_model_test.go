package dataset_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// exactly returns a finite number, which is aligned.
func exactly(t number.Type, packed []byte) *big.Rat {
	if t.Float {
		return new(big.Rat).SetFloat64(t.Floats(new([number.Block]float64), packed)[0])
	}
	x, _ := new(big.Rat).SetString(fmt.Sprint(t.Int(t.Ints(new([number.Block]int64), packed)[0])))
	return x
}

// modelBlock reduces the numbers that a block has, by the rule and in exact arithmetic.
func modelBlock(t number.Type, block [][]byte, method dataset.Reduction) []byte {
	sum, votes := new(big.Rat), map[string]int{}
	for _, packed := range block {
		sum.Add(sum, exactly(t, packed))
		votes[string(packed)]++
	}
	mean, out := sum.Quo(sum, big.NewRat(int64(len(block)), 1)), make([]byte, 8)[:t.Size]
	switch {
	case method == dataset.Nearest:
		return block[0]
	case method == dataset.Mode:
		return slices.MinFunc(block, func(a, b []byte) int {
			return 2*(votes[string(b)]-votes[string(a)]) + exactly(t, a).Cmp(exactly(t, b))
		})
	case t.Float:
		x, _ := mean.Float64()
		wide, _ := number.Of(nd.Float64)
		_ = number.NumPyCast(wide, t, true).PutFloats(out, []float64{x}) // a mean fits, and zeros would fail the test
		return out
	}
	floor, rest := new(big.Int).DivMod(mean.Num(), mean.Denom(), new(big.Int))
	if side := rest.Lsh(rest, 1).Cmp(mean.Denom()); side > 0 || side == 0 && floor.Bit(0) == 1 {
		floor.Add(floor, big.NewInt(1))
	}
	t.PutInts(out, []int64{int64(floor.And(floor, new(big.Int).SetUint64(math.MaxUint64)).Uint64())})
	return out
}

// modelLevel returns the level after some packed values, of which the last so many axes are halved.
func modelLevel(dtype nd.DType, data []byte, shape []int, halved int, method dataset.Reduction) (next []byte, nextShape []int) {
	t, parts, _ := number.OfParts(dtype)
	factors := slices.Repeat([]int{1}, len(shape))
	for axis, length := range shape {
		if axis >= len(shape)-halved {
			factors[axis] = 2
		}
		nextShape = append(nextShape, (length+factors[axis]-1)/factors[axis])
	}
	for at := range grid.Each(make([]int, len(shape)), nextShape) {
		lo, hi := make([]int, len(shape)), make([]int, len(shape))
		for axis := range at {
			lo[axis] = at[axis] * factors[axis]
			hi[axis] = min(lo[axis]+factors[axis], shape[axis])
		}
		for part := range parts {
			var block [][]byte
			for from := range grid.Each(lo, hi) {
				block = append(block, data[(blocks.Ravel(from, shape)*parts+part)*t.Size:][:t.Size])
			}
			next = append(next, modelBlock(t, block, method)...)
		}
	}
	return next, nextShape
}

// requireLevels holds the image in a store against the model. values has OME's order of axes, and zOverY is 0 if it has no z.
func requireLevels(t *testing.T, st store.Store, dir string, values nd.View, levels int, zOverY float64, method dataset.Reduction) {
	t.Helper()
	values, err := values.Clone()
	succeed(t, err)
	want, err := values.Bytes()
	succeed(t, err)
	shape := values.Shape()
	for level := range levels {
		at := dir + strconv.Itoa(level)
		if got := nodeAt(t, st, at).(*zarr.Array).Shape(); !slices.Equal(got, shape) {
			t.Fatalf("level %s has shape %v, want %v", at, got, shape)
		}
		if !bytes.Equal(elementsAt(t, st, at).Bytes, want) {
			t.Fatalf("level %s has wrong values", at)
		}
		halved := 2
		if zOverY > 0 && zOverY < 2 {
			halved = 3
		} else {
			zOverY /= 2
		}
		want, shape = modelLevel(values.DType(), want, shape, halved, method)
	}
	if _, err := zarr.OpenNode(t.Context(), st, dir+strconv.Itoa(levels)); err == nil {
		t.Fatalf("there are more than %d levels", levels)
	}
}

// randomImage has integers over their whole range, and floats so near the end of theirs that a sum overflows,
// yet few enough digits that the order of a sum does not matter. For a mode it has few values.
func randomImage(t *testing.T, random *rand.Rand, dtype nd.DType, shape []int, method dataset.Reduction) nd.View {
	values, err := nd.New(dtype, shape...)
	succeed(t, err)
	data, err := values.Bytes()
	succeed(t, err)
	part, _, _ := number.OfParts(dtype)
	wide, _ := number.Of(nd.Float64)
	top := map[int]int{2: 15, 4: 127, 8: 1023}[part.Size]
	for at := 0; at < len(data); at += part.Size {
		switch {
		case method == dataset.Mode && at >= 3*part.Size:
			copy(data[at:], data[random.IntN(3)*part.Size:][:part.Size])
		case part.Float:
			x := math.Ldexp(float64(random.IntN(150)-22), top-7)
			succeed(t, number.NumPyCast(wide, part, true).PutFloats(data[at:][:part.Size], []float64{x}))
		default:
			part.PutInts(data[at:], []int64{int64(random.Uint64())})
		}
	}
	return values
}

func storedImage(t *testing.T, values nd.View, chunks ...int) (*store.MemoryStore, zarr.Node) {
	st := store.Memory()
	a, err := zarr.Create(t.Context(), st, "", zarr.Spec{Shape: values.Shape(), DType: values.DType(), Chunks: chunks})
	succeed(t, err)
	succeed(t, a.Write(t.Context(), nd.Select(), values))
	return st, a
}

// imageCase is an image and a way to make its pyramid.
type imageCase struct {
	// values is as the source has it, and arranged in OME's order.
	values, arranged nd.View
	method           dataset.Reduction
	levels           int
	zOverY           float64
	opts             []dataset.Option
}

// randomCase keeps the first axis first if the image is for a stream.
func randomCase(t *testing.T, random *rand.Rand, forStream bool) imageCase {
	int4, err := nd.ParseDType("int4")
	succeed(t, err)
	dtypes := []nd.DType{
		nd.Uint8, nd.Int8, nd.Uint16, nd.Int16, nd.Uint32, nd.Int32, nd.Uint64, nd.Int64, nd.Bool, int4,
		nd.Float16, nd.Float32, nd.Float64, nd.Complex64, nd.Complex128,
	}
	dtype := dtypes[random.IntN(len(dtypes))]
	c := imageCase{levels: 1 + random.IntN(5), method: []dataset.Reduction{dataset.Mean, dataset.Mean, dataset.Nearest, dataset.Mode}[random.IntN(4)]}
	if dtype.Kind() == nd.KindComplex && c.method == dataset.Mode {
		c.method = dataset.Mean
	}
	letters := []string{"zyx", "zyx", "cyx", "tzyx", "tczyx", "yx"}[random.IntN(6)]
	if forStream && letters == "yx" {
		letters = "tyx"
	}
	order := random.Perm(len(letters))
	if forStream {
		order[slices.Index(order, 0)], order[0] = order[0], 0
	}
	names, shape, scale := make([]string, len(order)), make([]int, len(order)), make([]float64, len(order))
	for i, letter := range letters {
		at := order[i]
		names[at], scale[at] = string(letter), 0.5
		shape[at] = 1 + random.IntN(map[rune]int{'t': 3, 'c': 2, 'z': 7, 'y': 11, 'x': 90 / len(letters)}[letter])
		if letter == 'z' {
			c.zOverY = []float64{0.5, 1, 1.9, 2, 5}[random.IntN(5)]
			scale[at] *= c.zOverY
		}
	}
	c.values = randomImage(t, random, dtype, shape, c.method)
	c.arranged, err = c.values.Transpose(order...)
	succeed(t, err)
	seed, format := random.Uint64(), 2+random.IntN(2)
	layout := func(path string, spec *zarr.Spec) error {
		own := rand.New(rand.NewPCG(seed, uint64(path[0])))
		for axis, length := range spec.Shape {
			spec.Chunks[axis] = 1 + length/6 + own.IntN(length/2+2)
			if format == 3 {
				spec.Shards[axis] = spec.Chunks[axis] * (1 + own.IntN(2))
			}
		}
		if seed%2 == 0 {
			spec.Shards = nil
		}
		return nil
	}
	c.opts = []dataset.Option{
		dataset.Axes(names...), dataset.Scale(scale...), dataset.Levels(c.levels), dataset.Downsample(c.method), dataset.Format(format), dataset.Layout(layout),
	}
	return c
}

// leastBudget returns the least memory in which a pyramid works.
func leastBudget(t *testing.T, src zarr.Node, opts []dataset.Option) int {
	_, err := dataset.PlanPyramid(t.Context(), store.Memory(), "", src, append(slices.Clip(opts), dataset.MaxMemory(1))...)
	tooSmall, ok := errors.AsType[*dataset.BudgetError](err)
	if !ok {
		t.Fatalf("got error %v, want one about the budget", err)
	}
	return tooSmall.Least
}

// inParts runs the parts of a pyramid at once, or else in a random order.
func inParts(t *testing.T, random *rand.Rand, parts int, run func(...dataset.Option) error) {
	var running sync.WaitGroup
	atOnce, failures := random.IntN(2) == 0, make([]error, parts)
	for _, k := range random.Perm(parts) {
		running.Go(func() { failures[k] = run(dataset.Part(k, parts)) })
		if !atOnce {
			running.Wait()
		}
	}
	running.Wait()
	succeed(t, errors.Join(failures...))
}

func TestPyramidFollowsTheModel(t *testing.T) {
	for seed := range uint64(120) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 2))
			c := randomCase(t, random, false)
			chunks := c.values.Shape()
			for axis, length := range chunks {
				chunks[axis] = 1 + length/5 + random.IntN(length)
			}
			_, src := storedImage(t, c.values, chunks...)
			opts := append(slices.Clip(c.opts), dataset.MaxMemory(leastBudget(t, src, c.opts)<<random.IntN(4)))
			dst := watch(store.Memory(), immortal)
			run := func(more ...dataset.Option) error {
				return dataset.Pyramid(t.Context(), dst, "", src, slices.Concat(opts, more)...)
			}
			switch parts := 2 + random.IntN(3); random.IntN(3) {
			case 0:
				succeed(t, run())
			case 1:
				inParts(t, random, parts, run)
			default:
				stages := []dataset.Stage{dataset.StageSpread, dataset.StageWrite, dataset.StageWrite}
				for _, stage := range stages[:2+random.IntN(2)] {
					inParts(t, random, parts, func(part ...dataset.Option) error { return run(append(part, dataset.Only(stage))...) })
				}
				succeed(t, run(dataset.Only(dataset.StageFinish)))
			}
			requireLevels(t, dst, "", c.arranged, c.levels, c.zOverY, c.method)
			requireStoredOnce(t, dst)
			succeed(t, run(dataset.Resume()))
		})
	}
}

func TestStreamedPyramidFollowsTheModel(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 3))
			c, st := randomCase(t, random, true), store.Memory()
			shape := c.values.Shape()
			w, err := dataset.CreatePyramid(t.Context(), st, "image", c.values.DType(), shape[1:], c.opts...)
			succeed(t, err)
			for done := 0; done < shape[0]; {
				index, count := nd.At(done), random.IntN(min(shape[0]-done+1, 4))
				if count != 1 {
					index = nd.Span(done, done+count)
				}
				planes, err := c.values.Slice(nd.Select(index))
				succeed(t, err)
				succeed(t, w.Write(planes))
				done += count
				if random.IntN(3) == 0 {
					succeed(t, w.Flush())
					requirePrints(t, nodeAt(t, st, "image/0").(*zarr.Array).Shape()[0], strconv.Itoa(done))
				}
			}
			succeed(t, w.Close())
			requireLevels(t, st, "image/", c.arranged, c.levels, c.zOverY, c.method)
			_, src := storedImage(t, c.values)
			batch := store.Memory()
			succeed(t, dataset.Pyramid(t.Context(), batch, "", src, c.opts...))
			requirePrints(t, nodeAt(t, st, "image").Attrs(), fmt.Sprint(nodeAt(t, batch, "").Attrs()))
		})
	}
}
