package pipeline

import (
	"cmp"
	"context"
	"errors"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/store"
)

// rewritable is the store of one file of another format. Other programs rewrite
// such files in place, and a read then gets whatever lies at the old offsets.
type rewritable interface {
	MayBeRewritten() bool
	CheckUnchanged(context.Context) error
}

// rewritableOf returns nil unless a store needs that check.
func rewritableOf(st store.Store) rewritable {
	if file, ok := store.As[rewritable](st); ok && file.MayBeRewritten() {
		return file
	}
	return nil
}

// checkFile returns the outcome of a read from the store that ended with err. A change to the file explains any other failure.
func (p *Pipeline) checkFile(ctx context.Context, err error) error {
	if p.file == nil {
		return err
	}
	changed := p.file.CheckUnchanged(ctx)
	if errors.Is(changed, errs.ErrChanged) {
		return changed
	}
	return cmp.Or(err, changed)
}
