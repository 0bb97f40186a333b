package virtual

import (
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/nd"
)

// This file gives a node that is being built the attributes of a NetCDF or HDF5 object,
// in the form from which xarray reads what it would read from the file.

const missingAttribute = "missing_value"

// Text returns stored text as netCDF4-python does: as UTF-8, without NULs, and
// with U+FFFD for each byte that is not UTF-8.
func Text(stored string) string {
	text, _ := unicode.UTF8.NewDecoder().String(stored) // it replaces, and never fails
	return strings.ReplaceAll(text, "\x00", "")
}

// SetAttribute sets an attribute to a value that [jsondoc.Normalize] takes. If that fails, it adds a note.
func (n *Node) SetAttribute(name string, value any) { n.SetTyped(Attribute{Name: name, Value: value}) }

// SetTyped is [Node.SetAttribute], and keeps the attribute's type in the node's Original.
func (n *Node) SetTyped(a Attribute) {
	name := a.Name
	normal, err := jsondoc.Normalize(a.Value)
	if err != nil {
		n.Notef("the attribute %q is left out: %v", name, err)
		return
	}
	key := Text(name)
	if _, taken := n.Attrs[key]; taken {
		n.Notef("a second attribute %q is left out", name)
		return
	}
	if key != name {
		n.Notef("the attribute %q is named %q, since its own name is not UTF-8 text", name, key)
	}
	if n.Attrs == nil {
		n.Attrs = metadata.Doc{}
	}
	n.Attrs[key] = normal
	a.Name, a.Value = key, normal
	n.Original.Attributes = append(n.Original.Attributes, a)
}

// SetText sets an attribute to one text, or else to a list of them. See [Text].
func (n *Node) SetText(name string, stored ...string) {
	texts := make([]any, len(stored))
	for i, text := range stored {
		texts[i] = Text(text)
	}
	a, notef := Attribute{Name: name, Value: oneOrList(texts)}, n.Notef
	if name == cf.FillAttribute && len(stored) == 1 && len(stored[0]) <= 1 {
		a.Packed, notef = []byte(stored[0]), n.MootNotef
	}
	if slices.ContainsFunc(stored, func(text string) bool { return !utf8.ValidString(text) }) {
		notef("the attribute %q has bytes that are not UTF-8, which become U+FFFD", name)
	}
	n.SetTyped(a)
}

// SetNumbers sets an attribute to one number, or else to a list of them, given their packed little-endian bytes.
//
// A float32 gets all the digits of the float64 that equals it. With fewer, a missing_value
// would match no element once it is read from JSON.
func (n *Node) SetNumbers(name string, t nd.DType, packed []byte) {
	if kind := t.Kind(); kind != nd.KindInt && kind != nd.KindUint && kind != nd.KindFloat && kind != nd.KindBool {
		n.Notef("the attribute %q is left out: JSON has no value of type %v", name, t)
		return
	}
	numbers := make([]any, len(packed)/t.Size())
	for i := range numbers {
		element, _ := nd.FillFromBits(t, packed[i*t.Size():][:t.Size()]) // the size is the type's
		numbers[i] = element.Value()
		if x, isNarrow := numbers[i].(float32); isNarrow {
			numbers[i] = float64(x)
		}
	}
	n.SetTyped(Attribute{Name: name, Value: oneOrList(numbers), Type: t, Packed: packed})
}

func oneOrList(values []any) any {
	if len(values) == 1 {
		return values[0]
	}
	return values
}

// AdoptFillValue rewrites an array's attribute _FillValue as xarray needs it in Zarr v3, from
// where a copy to v2 takes it on. Call it once, when the array and all its attributes are set.
//
// The attribute also becomes the fill value, unless the spec has one. So a reader whose chunks
// may be absent must first set what those read as.
func (n *Node) AdoptFillValue() {
	stated, isStated := n.Attrs[cf.FillAttribute]
	if !isStated || n.Array == nil {
		return
	}
	spec := &n.Array.Spec
	missing, fits := statedFill(stated, spec.DType)
	if fits && spec.Fill == nil {
		spec.Fill = missing
	}
	if len(spec.Shape) > 0 && (spec.Dims == nil || slices.Contains(spec.Dims, "")) {
		return // xarray does not open it
	}
	if encoded, ok := cf.EncodeFill(missing, spec.DType); ok && fits {
		n.Attrs[cf.FillAttribute] = encoded
		return
	}
	// xarray would refuse the whole group.
	delete(n.Attrs, cf.FillAttribute)
	text, isText := missing.Value().(string)
	switch {
	case !fits:
		n.MootNotef("the attribute _FillValue is left out: %s is not a value of type %v", jsondoc.Brief(stated), spec.DType)
	case isText && (n.Attrs[missingAttribute] == nil || n.Attrs[missingAttribute] == text):
		n.Attrs[missingAttribute] = text
	case stated != "":
		n.MootNotef("xarray will not take the _FillValue %s for missing, since Zarr v3 has no way to say so for this type", jsondoc.Brief(stated))
	}
}

func statedFill(stated any, t nd.DType) (nd.Fill, bool) {
	if kind := t.Kind(); kind != nd.KindFixedBytes && kind != nd.KindBytes {
		return cf.DecodeFill(stated, t)
	}
	fill, err := nd.NewFill(t, stated) // it is plain text, and not base64
	return fill, err == nil
}
