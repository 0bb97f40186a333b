// Package npy reads and writes NumPy's .npy files.
//
// It reads versions 1 to 3, in either byte order and either axis order, with
// any type of fixed size. Arrays of Python objects are refused. A header has at
// most 1 MiB.
//
// [Read] and [Write] take a whole array, and [ReadHeader] begins a stream of its
// elements. To read part of a file, open it with package store/location as a Zarr array.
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

// Header describes the elements that follow it in a file. It has the fields DType,
// Shape and Fortran, which is set if the first axis varies fastest. Its method
// StoredSize returns the bytes that one element takes in the file, and Decode
// brings whole elements to their form in memory, in place.
type Header = npyfile.Header

// ReadHeader reads a header and no more, so that r is left at the first element.
// It returns [io.EOF] itself if r is empty.
func ReadHeader(r io.Reader) (Header, error) { return npyfile.ReadHeader(r) }
