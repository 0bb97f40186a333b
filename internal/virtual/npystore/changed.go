package npystore

import (
	"context"

	"github.com/gozarr/zarr/internal/virtual"
)

// CheckUnchanged fails if the file is no longer what was opened.
func (s single) CheckUnchanged(ctx context.Context) error {
	return s.Store.(virtual.Foreign).CheckUnchanged(ctx)
}
