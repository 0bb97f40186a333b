package ome

import (
	"image/color"

	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/metadata"
)

// DefaultPlane returns the positions that a viewer shows first of the image with some attributes, or -1 for one that is not stated.
func DefaultPlane(attrs metadata.Doc) (z, t int) {
	defaults, _ := omeroOf(attrs)["rdefs"].(metadata.Doc)
	return indexOf(defaults["defaultZ"]), indexOf(defaults["defaultT"])
}

// ObjectColors returns the colours that a label image gives its values. It leaves out those that are malformed.
func ObjectColors(attrs metadata.Doc) map[int64]color.NRGBA {
	colors := map[int64]color.NRGBA{}
	label, _ := contentOf(attrs)[labelKey].(metadata.Doc)
	for _, entry := range objectsIn(label["colors"]) {
		value, err := jsondoc.Int(entry["label-value"])
		parts, ok := numbersOf(entry["rgba"], 4)
		if err != nil || !ok {
			continue
		}
		part := func(i int) uint8 { return uint8(min(max(parts[i], 0), 255)) }
		colors[int64(value)] = color.NRGBA{part(0), part(1), part(2), part(3)}
	}
	return colors
}
