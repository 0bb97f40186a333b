package handle

import (
	"context"

	"github.com/gozarr/zarr/internal/engine/pipeline"
	"github.com/gozarr/zarr/internal/engine/staged"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/nd"
)

// readDevice is Pipeline.Read for a view in device memory.
func readDevice(ctx context.Context, p *pipeline.Pipeline, region nd.Region, dst nd.View) error {
	dst, err := shapedLike(p, region, dst)
	if err != nil {
		return err
	}
	chunks := p.Grid
	if chunks.IsRegular() {
		chunks = grid.Regular(p.InnerShape())
	}
	return p.ReadInPieces(ctx, region, func(read pipeline.ReadFunc) error {
		return staged.Read(ctx, region, chunks, dst, read)
	})
}

// writeDevice is Pipeline.Write for a view in device memory.
func writeDevice(ctx context.Context, p *pipeline.Pipeline, region nd.Region, src nd.View) error {
	src, err := shapedLike(p, region, src)
	if err != nil {
		return err
	}
	return staged.Write(ctx, region, p.Grid, src, func(ctx context.Context, piece nd.Region, values nd.View) error {
		return p.Write(ctx, piece, values, true)
	})
}

// shapedLike checks that v suits the region, and gives it the region's axes of length 1.
func shapedLike(p *pipeline.Pipeline, region nd.Region, v nd.View) (nd.View, error) {
	if _, err := pipeline.Strides(nil, region, v); err != nil {
		return nd.View{}, err
	}
	if err := p.CheckType(v.DType()); err != nil {
		return nd.View{}, err
	}
	return v.Reshape(region.Shape()...)
}
