package ome

import "github.com/gozarr/zarr/internal/format/metadata"

// DefaultPlane returns the positions that a viewer shows first of the image with some attributes, or -1 for one that is not stated.
func DefaultPlane(attrs metadata.Doc) (z, t int) {
	defaults, _ := omeroOf(attrs)["rdefs"].(metadata.Doc)
	return indexOf(defaults["defaultZ"]), indexOf(defaults["defaultT"])
}
