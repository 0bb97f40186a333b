// Package ome reads OME-Zarr images, labels and plates of versions 0.1 to 0.6, and writes their metadata in 0.5 and 0.4.
//
// [Open] gives an [Image], whose levels are ordinary arrays. [Image.LevelFor] picks one by resolution, and
// [Read] takes a region of it in physical units. [Images] finds the images of a plate, a well or a collection.
//
// To write, create the groups and arrays with package zarr, and describe them with [WriteImage], [WriteLabel],
// [WriteWell] and [WritePlate]. A group in Zarr v3 gets version 0.5, and one in v2 gets 0.4.
// To compute the levels, use Pyramid in package dataset.
//
// Only scales and translations are applied, and a level that needs more does not open. The transformations
// from a 0.6 image's own coordinate system to others are named in [Image.Omitted].
package ome

import model "github.com/gozarr/zarr/internal/format/ome"

// ErrInvalid reports metadata that contradicts the specification, or the arrays that it describes.
var ErrInvalid = model.ErrInvalid
