package zarr

import (
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/nd"
)

// Spec describes an array. Only Shape and DType are required.
type Spec struct {
	Shape []int
	DType nd.DType

	// Chunks is the shape of the blocks that are encoded together; -1 is a whole
	// axis. The default is about 1 MiB.
	Chunks []int
	// Shards, unless nil, is the shape of the stored objects, each of which then
	// holds several chunks. It is a multiple of Chunks; -1 is a whole axis.
	Shards []int
	// Edges, unless nil, makes the grid of stored objects rectilinear, and takes
	// the place of Chunks and Shards. It lists the lengths along each axis; a
	// single length repeats.
	Edges [][]int

	// Codecs encode each chunk. nil means zstd with its checksum, and an empty
	// list no compression. The codec that turns elements into bytes may be left
	// out. Names and settings are translated to the format.
	//
	// For nested shards, an index at the start, or codecs around a shard, leave
	// Shards nil, give the shard's shape as Chunks, and list "sharding_indexed" here.
	Codecs []codec.Spec

	// Fill is the value of elements that were never written, in a form that
	// [nd.NewFill] accepts. nil means zero. In v2 it is stored as null, like the zero
	// [nd.Fill], since xarray takes any other for the mark of a missing value.
	Fill any
	// Dims, unless nil, names each axis. In v2 they are stored as xarray stores them.
	Dims  []string
	Attrs Attrs

	// Format is 2 or 3. The default is that of the parent group, or else 3.
	Format int
	// Keys says how chunks are named.
	Keys KeyEncoding
}

// KeyEncoding is a way to name chunks, spelled as the key of chunk (0, 0).
// The empty one is the format's default.
type KeyEncoding = metadata.KeyEncoding

// The encodings. Zarr v2 has only the last two.
const (
	KeysPrefixedNested KeyEncoding = "c/0/0" // the default of v3
	KeysPrefixedDotted KeyEncoding = "c.0.0"
	KeysDotted         KeyEncoding = "0.0" // the default of v2
	KeysNested         KeyEncoding = "0/0"
)

// Attrs are the attributes of a node. Any value that encoding/json can write may
// be stored, and also NaN and the infinities. They are read back as nil, bool,
// string, [encoding/json.Number], []any and map[string]any, or as a float64 that is
// not finite. Numbers thus keep their exact digits.
//
// As in encoding/json, a []byte or []uint8 is stored as base64 text, so give a list of small
// numbers as a []int. A struct that may hold NaN goes through [EncodeAttrs].
type Attrs = map[string]any
