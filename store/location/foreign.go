package location

import (
	"context"
	"errors"
	"fmt"

	"github.com/gozarr/zarr/internal/virtual"
)

// foreign returns the opener of a read-only format, given the reader of its metadata.
func foreign(read func(context.Context, *virtual.File) (virtual.Source, error)) func(context.Context, *Location, file) error {
	return func(ctx context.Context, l *Location, f file) error {
		opened, err := virtual.OpenFile(ctx, f.store, f.key, f.key)
		if err != nil {
			return err
		}
		source, err := read(ctx, opened)
		if err != nil {
			return errors.Join(fmt.Errorf("%s: %w", l, err), opened.Close())
		}
		l.Store, l.release = virtual.NewStore(opened, source), opened.Close
		return nil
	}
}
