package appending

import (
	"context"
	"errors"

	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/store"
)

var errDiffers = errors.New("the target ends with other values")

// checkRepeat warns of a source without a coordinate if the target already ends with its values. The command
// may have been given twice by mistake, but equal steps are also common in real data, so they are not refused.
func (c *checker) checkRepeat(ctx context.Context) (warnings []string, err error) {
	if c.hasCoordinate || c.isRerun() {
		return nil, nil
	}
	var transfers []*blocks.Transfer
	for _, p := range c.pairs {
		count := p.steps.added.Count
		if count == 0 {
			continue
		}
		if count > p.start {
			return nil, nil
		}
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
	if errors.Is(err, errDiffers) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return []string{"the target already ends with the source's values, so it will hold them twice"}, nil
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
