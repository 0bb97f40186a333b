package npystore

import (
	"context"

	"github.com/gozarr/zarr/internal/virtual"
)

// CheckUnchanged fails if the file is no longer what was opened.
func (s single) CheckUnchanged(ctx context.Context) error {
	return s.Store.(virtual.Foreign).CheckUnchanged(ctx)
}

// checkable is an entry of package zipstore, which can tell whether its archive has changed.
type checkable interface {
	CheckUnchanged(ctx context.Context) error
}

// CheckUnchanged implements [virtual.Foreign].
func (a *Archive) CheckUnchanged(ctx context.Context) error {
	entry := a.opened.Load()
	if entry == nil {
		return nil
	}
	return (*entry).CheckUnchanged(ctx)
}

// MayBeRewritten is as for [virtual.Store].
func (single) MayBeRewritten() bool { return true }
