package copying

import (
	"context"

	"github.com/gozarr/zarr/store"
)

// File copies one version of an object of any size as it is, a piece at a time.
func File(ctx context.Context, dst store.Writer, key string, src store.Store, srcKey string) error {
	return copyFile(ctx, dst, key, src, srcKey)
}
