package metadata

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// The names of the documents.
const (
	NodeV3         = "zarr.json"
	ArrayV2        = ".zarray"
	GroupV2        = ".zgroup"
	AttrsV2        = ".zattrs"
	ConsolidatedV2 = ".zmetadata"
)

// IsDocument reports whether a file name is that of a document.
func IsDocument(name string) bool {
	return name == NodeV3 || name == ArrayV2 || name == GroupV2 || name == AttrsV2 || name == ConsolidatedV2
}

// The limits on what a document may say.
const (
	MaxDocumentBytes = 256 << 20
	MaxRank          = 64
	// MaxDepth bounds groups within groups, and so ends a walk through links that lead in a circle.
	MaxDepth = 100
)

// Doc is a JSON object in the form of package jsondoc.
type Doc = map[string]any

// Docs are the documents of one node, by name.
type Docs map[string]Doc

// Node is an array or a group.
type Node struct {
	Format int
	Attrs  Doc
	// Array is nil for a group.
	Array *Array
	// Docs keep everything, known or not, for a rewrite.
	Docs Docs
}

// Array is what only an array has.
type Array struct {
	Layout
	// Dims is nil if no axis has a name.
	Dims []string
	// Opaque, unless nil, names what the document uses that is unknown here, other than
	// a codec. Such an array can be listed and carried, but not read or changed. If its
	// data type is the unknown part, DType is invalid and Fill is null.
	Opaque error
	// Unplaced is true for an opaque array of which Grid and Keys do not say where the chunks are.
	Unplaced bool
}

// Layout is what the metadata says of an array's chunks.
type Layout struct {
	Format int
	Shape  []int
	DType  nd.DType
	Fill   nd.Fill
	Grid   grid.Grid
	Keys   grid.Keys
	Codecs []codec.Spec
	// AssumeLittle is true where an unstated byte order has one meaning.
	AssumeLittle bool
}

// IsSharded reports whether each stored object holds several chunks.
func (l *Layout) IsSharded() bool {
	return slices.ContainsFunc(l.Codecs, isSharding)
}

// CheckType fails with nd.ErrType unless t is the array's type, give or take padding.
func (l *Layout) CheckType(t nd.DType) error {
	if t.Packed() != l.DType {
		return fmt.Errorf("%w: the array holds %v, not %v", nd.ErrType, l.DType, t)
	}
	return nil
}

func isSharding(c codec.Spec) bool { return c.Name == ShardingName }

// Member is a node and its path below a group.
type Member struct {
	Path string
	*Node
}

// SortMembers puts each group before its members, and siblings in order of name.
func SortMembers(members []Member) {
	slices.SortFunc(members, func(a, b Member) int {
		return slices.Compare(strings.Split(a.Path, "/"), strings.Split(b.Path, "/"))
	})
}

// inField returns nil for a nil err. Parse and Build fill in the key.
func inField(field string, err error) error {
	if err == nil {
		return nil
	}
	return &errs.MetadataError{Field: field, Err: err}
}

func inDocument(key string, err error) error {
	if e, ok := errors.AsType[*errs.MetadataError](err); ok && e.Key == "" {
		return &errs.MetadataError{Key: key, Field: e.Field, Err: e.Err}
	}
	return &errs.MetadataError{Key: key, Err: err}
}

// Name returns the name of the document that says what the node is.
func (n *Node) Name() string {
	switch {
	case n.Format == 3:
		return NodeV3
	case n.Array != nil:
		return ArrayV2
	}
	return GroupV2
}

// Parse reads the documents of the node in the folder dir.
func Parse(dir string, docs Docs) (*Node, error) {
	n, err := parseStrictly(dir, standardDocs(docs))
	if err != nil {
		return nil, err
	}
	n.Docs = docs
	return n, nil
}

// parseStrictly is Parse without the allowances for other writers, which would hide a slip in a new array's settings.
func parseStrictly(dir string, docs Docs) (*Node, error) {
	n := &Node{Format: 2, Docs: docs}
	name := GroupV2
	var err error
	switch {
	case docs[NodeV3] != nil:
		name, n.Format = NodeV3, 3
		err = n.parseV3(docs[NodeV3])
	case docs[ArrayV2] != nil:
		name = ArrayV2
		n.Array, err = parseArrayV2(docs[ArrayV2], docs[AttrsV2])
	}
	if err == nil && n.Format == 2 {
		n.Attrs = maps.Clone(docs[AttrsV2])
		n.takeDimsV2()
		err = checkFormat(docs[name], 2)
	}
	if err != nil {
		return nil, inDocument(keypath.Join(dir, name), err)
	}
	if n.Attrs == nil {
		n.Attrs = Doc{}
	}
	if n.Array != nil && n.Array.Opaque != nil {
		n.Array.Opaque = inDocument(keypath.Join(dir, name), n.Array.Opaque)
	}
	return n, nil
}

// Build returns the node that is stored for an array, or for a group if a is nil.
// The array's codecs are translated to the format.
func Build(dir string, format int, a *Array, attrs Doc) (*Node, error) {
	n := Node{Format: format, Array: a}
	normal, err := jsondoc.Normalize(attrs)
	var docs Docs
	switch {
	case err != nil:
		err = inField("attributes", err)
	case format == 2:
		docs, err = buildV2(a, normal.(Doc))
	case format == 3:
		docs, err = buildV3(a, normal.(Doc))
	default:
		n.Format, err = 3, inField("zarr_format", fmt.Errorf("%d is neither 2 nor 3", format))
	}
	for name, doc := range docs {
		if err == nil {
			normal, err = jsondoc.Normalize(doc)
			docs[name], _ = normal.(Doc)
		}
	}
	if err != nil {
		return nil, inDocument(keypath.Join(dir, n.Name()), err)
	}
	built, err := parseStrictly(dir, docs)
	if err == nil && a != nil && built.Array.Opaque != nil {
		return nil, built.Array.Opaque
	}
	return built, err
}

func checkFormat(doc Doc, want int) error {
	if doc["zarr_format"] == nil {
		return nil // the document's name has said it
	}
	if format, err := jsondoc.Int(doc["zarr_format"]); err != nil || format != want {
		return inField("zarr_format", fmt.Errorf("it is %s in a document of format %d", jsondoc.Brief(doc["zarr_format"]), want))
	}
	return nil
}

// parseShape reads the shape of an array whose elements have the given size.
func parseShape(value any, size int) ([]int, error) {
	shape, err := jsondoc.Ints(value)
	if err != nil {
		return nil, err
	}
	if len(shape) > MaxRank {
		return nil, fmt.Errorf("%d axes are %w of %d", len(shape), errs.ErrLimit, MaxRank)
	}
	for axis, extent := range shape {
		if extent < 0 {
			return nil, fmt.Errorf("axis %d has the negative length %d", axis, extent)
		}
	}
	if _, ok := mem.Product(max(size, 1), shape...); !ok {
		return nil, fmt.Errorf("%v is too large: its size overflows 64 bits", shape)
	}
	return shape, nil
}

// parseChunks reads the extents of the chunks of a regular grid.
func parseChunks(value any, shape []int) ([]int, error) {
	chunks, err := jsondoc.Ints(value)
	if err != nil {
		return nil, err
	}
	if len(chunks) != len(shape) {
		return nil, fmt.Errorf("the chunk shape %v has rank %d, and the array's shape %v rank %d", chunks, len(chunks), shape, len(shape))
	}
	for axis, extent := range chunks {
		if extent == 0 && shape[axis] == 0 {
			chunks[axis] = 1
		} else if extent < 1 {
			return nil, fmt.Errorf("the chunk length on axis %d is %d, and must be positive", axis, extent)
		}
	}
	return chunks, nil
}

func parseSeparator(value any, fallback byte) (byte, error) {
	switch value {
	case nil:
		return fallback, nil
	case ".":
		return '.', nil
	case "/":
		return '/', nil
	}
	return 0, fmt.Errorf(`the separator %s is neither "." nor "/"`, jsondoc.Brief(value))
}

// parseDims reads one name or null for each axis.
func parseDims(value any, rank int) ([]string, error) {
	list, ok := value.([]any)
	if !ok || len(list) != rank {
		return nil, fmt.Errorf("%s is not a list of %d names", jsondoc.Brief(value), rank)
	}
	var dims []string
	for axis, item := range list {
		name, ok := item.(string)
		if !ok && item != nil {
			return nil, fmt.Errorf("%s is not a name", jsondoc.Brief(item))
		}
		if name != "" {
			if dims == nil {
				dims = make([]string, rank)
			}
			dims[axis] = name
		}
	}
	return dims, nil
}

// WithoutDocument returns the cause of an error about metadata that was made from
// a user's choices, and is stored nowhere. Any other error is returned as it is.
func WithoutDocument(err error) error {
	if e, ok := errors.AsType[*errs.MetadataError](err); ok {
		return errs.In(e.Field, e.Err)
	}
	return err
}
