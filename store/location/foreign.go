package location

import (
	"context"
	"errors"
	"fmt"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/virtual"
)

// foreign returns the opener of a read-only format, given the reader of its metadata.
func foreign(read func(context.Context, *virtual.File) (virtual.Source, error)) opener {
	return func(ctx context.Context, l *Location, f *file) error {
		opened, err := f.take(ctx)
		if err != nil {
			return err
		}
		source, err := read(ctx, opened)
		if err != nil {
			return errors.Join(fmt.Errorf("%s: %w", l, err), opened.Close())
		}
		l.Store = virtual.NewStore(opened, source)
		l.hold(ctx, opened)
		return nil
	}
}

// hold keeps a file open for as long as the location is. Close then reports a change to it.
func (l *Location) hold(ctx context.Context, opened *virtual.File) {
	l.commit = func() error { return opened.CheckUnchanged(context.WithoutCancel(ctx)) }
	l.release = opened.Close
}

// refuse returns the opener of a format that is known only so that it can be named.
func refuse(name, advice string) opener {
	return func(_ context.Context, l *Location, _ *file) error {
		return fmt.Errorf("%s: it is in the format %s, which cannot be read: %w; %s", l, name, errors.ErrUnsupported, advice)
	}
}

func errOnlyRead(l *Location, format string) error {
	return fmt.Errorf("%s: %w: a file in the format %s cannot be written or changed", l, errs.ErrReadOnly, format)
}
