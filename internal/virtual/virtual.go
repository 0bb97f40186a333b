package virtual

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/store"
)

// Source is a hierarchy in another format. It is safe for concurrent use.
type Source interface {
	// Root returns the outermost node.
	Root(ctx context.Context) (*Node, error)
}

// Node is a group or an array. It is safe for concurrent use.
type Node struct {
	// Attrs are in the form of package jsondoc.
	Attrs metadata.Doc
	// Members is set for a group, and Array for an array.
	Members []Member
	Array   *Array
	// Notes tell the user what the file says of the node and Zarr cannot, such as an attribute that is left out.
	Notes []string
	// Original counts only in a NetCDF or HDF5 file.
	Original Original
}

// Root makes a node the [Source] of itself.
func (n *Node) Root(context.Context) (*Node, error) { return n, nil }

// Notef adds to the notes of a node that is being built.
func (n *Node) Notef(format string, args ...any) {
	n.Notes = append(n.Notes, fmt.Sprintf(format, args...))
}

// Member is a name in a group.
type Member struct {
	// Name may be any bytes. The store escapes a name that cannot be that of a Zarr node.
	Name string
	// Load is called when the member is first needed. For a member that Zarr cannot express it gives an
	// error that wraps [errors.ErrUnsupported] and says why. That spoils no other member.
	Load func(ctx context.Context) (*Node, error)
}

// ErrNoMember is what Load gives for a name that only serves its format, such as a dimension
// without a variable, if only loading can tell. The name is then absent, and no omission.
var ErrNoMember = fmt.Errorf("%w: it is neither a group nor an array", errors.ErrUnsupported)

// Array is what only an array has.
type Array struct {
	// Spec needs a shape, a type, chunks and codecs. Its Attrs, Format and Keys are set by the store,
	// which describes the array in Zarr v2 if v3 cannot.
	Spec   metadata.Spec
	Chunks Index
	// Arbitrary is true if the chunks are only a way to reach the values. A copy does not carry them over.
	Arbitrary bool
	// AbsentCodec, unless empty, names a codec that the chunks need and this program lacks. The array's
	// document states it in place of the spec's codecs, so that it can be described and a read says what is missing.
	AbsentCodec string
	// Flat is nil unless the elements lie in the file as the spec's codecs read them, so that they can be cut in other ways.
	Flat *Flat
	// Unconverted, unless nil, has the same values in chunks of which more are plain ranges. It is only mapped.
	Unconverted *Array
}

// Index finds the chunks of an array. It is safe for concurrent use.
type Index interface {
	// Find returns the chunk at coords, which are inside the grid. An absent chunk reads as the fill value.
	Find(ctx context.Context, coords []int) (c Chunk, present bool, err error)
	// All yields the present chunks inside the grid, in no fixed order. Its cost follows their number,
	// and not the size of the grid. The coordinates are valid until the next one is yielded.
	All(ctx context.Context) iter.Seq2[Placed, error]
}

// Placed is a chunk and its place in the grid.
type Placed struct {
	Coords []int
	Chunk
}

// Chunk says where the bytes lie that an array's codecs decode.
type Chunk struct {
	// File holds Size bytes from Offset. Padding zeros follow them, for a chunk that the file cuts short.
	File                  *File
	Offset, Size, Padding int64
	// Read, unless nil, fills p from off in the Size bytes of a chunk that is gathered or converted
	// from the file. It takes the place of Offset.
	Read func(ctx context.Context, p []byte, off int64) error
	// Compute, unless nil, makes the bytes of a chunk that no range describes. File is then what it
	// reads, and Size is only an estimate for listings.
	Compute func(ctx context.Context) ([]byte, error)
}

// Version returns that of the chunk's file.
func (c Chunk) Version() store.Version { return c.File.Version() }
