package zarr

import (
	"context"

	"github.com/gozarr/zarr/internal/pipeline"
	"github.com/gozarr/zarr/nd"
)

// readDevice is Pipeline.Read for a view in device memory.
func readDevice(_ context.Context, _ *pipeline.Pipeline, _ nd.Region, _ nd.View) error {
	return nd.ErrDeviceMemory
}

// writeDevice is Pipeline.Write for a view in device memory.
func writeDevice(_ context.Context, _ *pipeline.Pipeline, _ nd.Region, _ nd.View, _ bool) error {
	return nd.ErrDeviceMemory
}
