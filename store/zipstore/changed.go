package zipstore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/store"
)

// CheckUnchanged fails if the entry's archive is local, and has been written to since it was opened.
// It serves a reader of small parts of large entries, which no CRC protects. A remote
// archive needs no check, since each answer states its version.
func (o *object) CheckUnchanged(ctx context.Context) error {
	c := o.in
	if c.archive == nil || c.traits.Remote {
		return nil
	}
	now, err := c.base.Open(ctx, c.key, store.Range{Length: 1})
	if err == nil {
		defer now.Close()
		if now.Version() == c.archive.Version() {
			return nil
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return fmt.Errorf("%s has %w: it was written to, cut short or replaced", c.key, errs.ErrChanged)
}
