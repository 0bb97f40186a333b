package variables

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/internal/numeric/moments"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// ZerosAreMissing is the warning about a variable that has the trait [cf.Traits.MasksDefaultZero].
const ZerosAreMissing = "zeros count as missing, as they do in xarray, since 0 is the fill value"

// Statistics sum up the decoded values of one variable.
type Statistics struct {
	Variable *Variable
	// Sums stands for the values that are not missing.
	moments.Sums
	// Missing counts the others, and OutOfRange those of them that are missing only for lying outside the valid range.
	Missing, OutOfRange int64
}

// Stats reads those of some variables that hold real numbers or times, and fails with
// [nd.ErrType] if none does. It tells warn of the others, and of values that other programs may count.
func Stats(ctx context.Context, asked []*Variable, o blocks.Options, warn func(message string)) ([]*Statistics, error) {
	notes := convention.New(nil)
	var counters []*counter
	var skipped []string
	for _, v := range asked {
		c, err := newCounter(v)
		switch {
		case errors.Is(err, nd.ErrType):
			skipped = append(skipped, v.Path)
			notes.Notef(v.Path, "left out, since the values are not real numbers")
		case err != nil:
			return nil, errs.In(v.Path, err)
		default:
			counters = append(counters, c)
		}
	}
	switch {
	case len(asked) == 0:
		return nil, errors.New("the group has no arrays")
	case counters == nil:
		return nil, fmt.Errorf("%w: %s: the values are not real numbers", nd.ErrType, convention.ListPaths(skipped))
	}
	if err := runCounters(ctx, counters, o); err != nil {
		return nil, err
	}
	var all []*Statistics
	for _, c := range counters {
		all = append(all, &c.Statistics)
		if c.OutOfRange > 0 {
			notes.Notef(c.Variable.Path, "%s outside the valid range counted as missing; xarray would keep them", display.Count(c.OutOfRange, "value"))
		}
		if c.Missing > c.OutOfRange && c.traits.MasksDefaultZero {
			notes.Notef(c.Variable.Path, ZerosAreMissing)
		}
	}
	for _, warning := range notes.Warnings() {
		warn(warning)
	}
	return all, nil
}

func runCounters(ctx context.Context, counters []*counter, o blocks.Options) error {
	transfers := make([]*blocks.Transfer, len(counters))
	err := sched.Each(ctx, store.TraitsOf(counters[0].Variable.Node.Store).Reads, len(counters), func(i int) error {
		source := counters[i].Variable.Stored()
		transfers[i] = blocks.Visiting(source, counters[i].addBlock)
		transfers[i].Name = counters[i].Variable.Path
		// Longitudes that are labelled anew do not read as the fill value where nothing is stored.
		if subset, isPlain := source.(*blocks.Subset); isPlain {
			transfers[i].Occupied = subset.Sparse(ctx)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := blocks.Run(ctx, o, transfers...); err != nil {
		return err
	}
	for i, c := range counters {
		if transfers[i].Occupied != nil {
			skipped, _ := transfers[i].Skipped()
			fill := make([]byte, c.size)
			copy(fill, c.Variable.Node.Array.Fill.Bits())
			c.add(fill, int64(skipped))
		}
	}
	return nil
}

// counter gathers the statistics of one variable from many workers.
type counter struct {
	traits cf.Traits
	// size is that of a stored element.
	size    int
	decoder *cf.Decoder
	// unranged is the decoder without the valid range, or nil if there is none.
	unranged *cf.Decoder

	mu sync.Mutex
	Statistics
}

func newCounter(v *Variable) (*counter, error) {
	decoder, err := v.Decoder()
	if err != nil {
		return nil, err
	}
	if v.Node.Unreadable != nil {
		return nil, v.Node.Unreadable
	}
	if shape := v.Region().Shape(); blocks.Product(shape) == math.MaxInt {
		return nil, fmt.Errorf("%w: the shape %s has too many elements to count; pick a part", errs.ErrLimit, display.Shape(shape))
	}
	c := &counter{traits: v.Encoding.Traits(), size: v.Node.Array.DType.Size(), decoder: decoder}
	c.Variable = v
	if c.traits.Ranged {
		c.unranged, err = cf.NewDecoder(v.Encoding.WithoutRange())
	}
	return c, err
}

// addBlock shares a block among the processors that are idle.
func (c *counter) addBlock(ctx context.Context, values nd.View) error {
	const pieceBytes = 2 << 20
	data, err := values.Bytes()
	if err != nil {
		return err
	}
	pieces := slices.Collect(slices.Chunk(data, pieceBytes))
	return sched.Each(ctx, 0, len(pieces), func(i int) error {
		c.add(pieces[i], 1)
		return nil
	})
}

// add counts each of some stored elements some times.
func (c *counter) add(data []byte, times int64) {
	sums, outOfRange := tallyOf(c, data)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.Merge(sums, times)
	c.Missing += (int64(len(data)/c.size) - sums.Count) * times
	c.OutOfRange += outOfRange * times
}
