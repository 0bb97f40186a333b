package appending

import (
	"context"
	"errors"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/store"
)

// OverlapRepeat is the way to treat an overlap that turns checkRepeat off.
const OverlapRepeat = "repeat"

var errDiffers = errors.New("the target ends with other values")

// checkRepeat refuses a source without a coordinate if the target already ends with its values. An append that
// has finished leaves no record, so only the values can show that a command is being given a second time.
func (c *checker) checkRepeat(ctx context.Context) (warnings []string, err error) {
	if c.hasCoordinate || c.isRerun() || c.Feed.Overlap == OverlapRepeat {
		return nil, nil
	}
	var transfers []*blocks.Transfer
	hasEarlierSteps := false
	for _, p := range c.pairs {
		count := p.steps.added.Count
		if count == 0 {
			continue
		}
		if count > p.start {
			return nil, nil
		}
		hasEarlierSteps = hasEarlierSteps || count < p.start
		t, err := p.comparingEnd(ctx)
		if err != nil {
			return nil, errs.In(p.path, err)
		}
		transfers = append(transfers, t)
	}
	if transfers == nil {
		return nil, nil
	}
	// Blocks are small, since the first difference ends the comparison.
	err = blocks.Run(ctx, blocks.Streaming(c.Memory, store.TraitsOf(c.store).Remote), transfers...)
	switch {
	case errors.Is(err, errDiffers):
		return nil, nil
	case err != nil:
		return nil, err
	case hasEarlierSteps || c.mayCreate:
		return nil, job.Mismatchf("the target already ends with the source's values, and the axis %q has no coordinate to tell them apart; "+
			"if they are meant to be there twice, set the overlap to %q", c.axis.Name, OverlapRepeat)
	}
	// A dataset may be appended to a copy of itself.
	return []string{"the target holds the same values as the source, so it will hold them twice"}, nil
}

// comparingEnd returns a transfer that fails with errDiffers unless the target's last steps are those to be added.
func (p *pairing) comparingEnd(ctx context.Context) (*blocks.Transfer, error) {
	earlier := *p
	earlier.start = p.start - p.steps.added.Count
	earlier.grown = p.target
	end, err := along(p.target, p.axis, earlier.written())
	if err != nil {
		return nil, err
	}
	return earlier.transferTo(ctx, blocks.Comparing(end, func(blocks.Box, int, []byte, []byte) error { return errDiffers }))
}
