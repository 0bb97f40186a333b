package npystore

import (
	"bytes"
	"context"
	"io"

	"github.com/gozarr/zarr/internal/format/npyfile"
	"github.com/gozarr/zarr/internal/format/ome"
	"github.com/gozarr/zarr/internal/virtual/arrayfile"
	"github.com/gozarr/zarr/nd"
)

// Target is the format of a .npy file that a copy writes.
var Target = arrayfile.Format{Name: ".npy", Lay: lay}

func lay(t nd.DType, shape []int, _ *ome.Image) (arrayfile.Layout, error) {
	var head bytes.Buffer
	err := npyfile.WriteHeader(&head, npyfile.Header{DType: t, Shape: shape})
	return arrayfile.Layout{Start: int64(head.Len()), WriteHead: func(_ context.Context, w io.Writer) error {
		_, err := w.Write(head.Bytes())
		return err
	}}, err
}
