// Package npy reads and writes NumPy's .npy files.
//
// It reads versions 1 to 3, in either byte order and either axis order, with
// any type of fixed size. Arrays of Python objects are refused. A header has at
// most 1 MiB.
//
// [Read] and [Write] take a whole array. To read part of a file, or one that is
// larger than memory, open it with package store/location as a Zarr array.
//
// Of the public packages it imports only nd.
package npy

import (
	"io"

	"github.com/gozarr/zarr/internal/format/npyfile"
	"github.com/gozarr/zarr/nd"
)

// Read reads one array into new host memory, and no byte past it. An array in
// Fortran order keeps that layout, so its view is not [nd.View.Contiguous].
// For input that is not a sound .npy file, the error wraps zarr.ErrDamaged.
func Read(r io.Reader) (nd.View, error) { return npyfile.Read(r) }

// Write writes a view in any memory and layout, of any type that NumPy has. A view
// that is contiguous in Fortran order is stored in that order.
func Write(w io.Writer, v nd.View) error { return npyfile.Write(w, v) }
