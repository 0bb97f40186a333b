package zipstore

import (
	"archive/zip"

	"github.com/gozarr/zarr/internal/sys/expansion"
)

var _ expansion.Lazy = (*object)(nil)

// Expands implements [expansion.Lazy].
func (o *object) Expands() bool { return o.Method != zip.Store }
