package metadata

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/nd"
)

// CheckSame fails with [ErrChanged] unless stored, the node in the folder dir, is of
// the same kind as n and stores its values in the same way. Shapes and attributes may differ.
func (n *Node) CheckSame(dir string, stored *Node) error {
	key := keypath.Join(dir, n.Name())
	old, now := n.Array, stored.Array
	var what string
	switch {
	case old == nil && now == nil:
		return nil
	case old == nil || now == nil:
		what = "kind"
	case old.DType != now.DType:
		return fmt.Errorf("%s has %w: %w: the array holds %v, not %v", key, errs.ErrChanged, nd.ErrType, now.DType, old.DType)
	case (old.Opaque == nil) != (now.Opaque == nil):
		what = "set of extensions"
	case len(old.Shape) != len(now.Shape):
		what = "rank"
	case !old.Grid.Agrees(now.Grid):
		what = "chunk grid"
	case old.Fill != now.Fill:
		what = "fill value"
	case old.Keys.Prefixed != now.Keys.Prefixed || old.Keys.Separator != now.Keys.Separator:
		what = "chunk key encoding"
	case fmt.Sprint(old.Codecs) != fmt.Sprint(now.Codecs): // printing sorts the settings, and makes NaNs equal
		what = "list of codecs"
	default:
		return nil
	}
	return fmt.Errorf("%s has %w: it describes a node with another %s", key, errs.ErrChanged, what)
}

// Resized returns the array n, of the folder dir, with another shape and a grid that covers it.
func (n *Node) Resized(dir string, shape []int) (*Node, error) {
	doc, a := maps.Clone(n.Docs[n.Name()]), n.Array
	if a.Opaque != nil {
		return nil, a.Opaque
	}
	changes := Doc{"shape": shape}
	// An empty axis may have been stored with a chunk length of 0.
	if n.Format == 2 {
		changes["chunks"] = a.Grid.Largest()
	} else if !a.Grid.IsRegular() || slices.Contains(a.Shape, 0) {
		changes["chunk_grid"] = describeGrid(a.Grid, shape, a.IsSharded())
	}
	normal, _ := jsondoc.Normalize(changes) // it holds only integers and fixed names
	maps.Copy(doc, normal.(Doc))
	return n.WithDoc(dir, n.Name(), doc)
}

// WithDoc returns the node n, of the folder dir, with one document replaced.
func (n *Node) WithDoc(dir, name string, doc Doc) (*Node, error) {
	docs := maps.Clone(n.Docs)
	docs[name] = doc
	return Parse(dir, docs)
}

// AttrsName returns the name of the document that holds the node's attributes.
func (n *Node) AttrsName() string {
	if n.Format == 2 {
		return AttrsV2
	}
	return NodeV3
}

// WithAttrs returns the node n, of the folder dir, with other attributes.
func (n *Node) WithAttrs(dir string, attrs Doc) (*Node, error) {
	normal, err := jsondoc.Normalize(attrs)
	if err != nil {
		return nil, &errs.MetadataError{Key: keypath.Join(dir, n.AttrsName()), Field: "attributes", Err: err}
	}
	attrs = normal.(Doc)
	if n.Format == 3 {
		doc := maps.Clone(n.Docs[NodeV3])
		doc["attributes"] = attrs
		return n.WithDoc(dir, NodeV3, doc)
	}
	// The names of a v2 array's axes lie among its attributes, where they are not shown.
	dims, stored := n.Docs[AttrsV2][dimsKeyV2]
	_, shown := n.Attrs[dimsKeyV2]
	if stored && !shown && attrs[dimsKeyV2] == nil {
		attrs[dimsKeyV2] = dims
	}
	return n.WithDoc(dir, AttrsV2, attrs)
}
