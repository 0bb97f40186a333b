package convention

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"

	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/nd"
)

// subset corrects each image's levels, their places and its channels.
func (ome) subset(d *Dataset, s *subsetting) error {
	if err := checkLevelsAlike(d, s); err != nil {
		return err
	}
	changed, thinned := map[string]bool{}, map[string]bool{}
	for at := range d.nodes {
		for _, above := range keypath.Ancestors(at) {
			changed[above] = changed[above] || !s.Kept[at] || s.Cuts[at] != nil
			thinned[above] = thinned[above] || !s.Kept[at] && d.array(at) == nil
		}
	}
	for _, at := range s.paths() {
		content := omeContent(d.attrs(at))
		switch {
		case d.array(at) != nil || !changed[at]:
		case isImage(d.attrs(at)):
			subsetImage(d, s, at)
		case content["multiscales"] != nil:
			d.Notef(at, "the attribute multiscales stays as it is, and may not be true of the subset")
		case thinned[at] && (content["plate"] != nil || content["well"] != nil || content["labels"] != nil || content[omeLayout] != nil):
			d.Notef(at, "the OME-Zarr metadata stays as it is, and may list images that are left out")
		}
	}
	return nil
}

// checkLevelsAlike fails unless a position means one place in all the kept levels of an image and of its labels.
func checkLevelsAlike(d *Dataset, s *subsetting) error {
	lengths, cutAxes := map[Axis][]int{}, []Axis{}
	for _, at := range d.arrays {
		if _, isLevel := d.images.levels[at]; !isLevel || !s.Kept[at] {
			continue
		}
		if slices.ContainsFunc(s.Cuts[at], func(cut nd.Axis) bool { return cut.Dropped }) {
			return fmt.Errorf("%q is a level of an OME-Zarr image, which cannot lose an axis; pick a range of one element instead", "/"+at)
		}
		for i, name := range d.Dims(at) {
			_, isCut := s.along(d, at, name)
			for _, above := range keypath.Ancestors(at) {
				if !isImage(d.attrs(above)) {
					continue
				}
				axis := Axis{name, above}
				lengths[axis] = append(lengths[axis], d.array(at).Shape[i])
				if isCut {
					cutAxes = append(cutAxes, axis)
				}
			}
		}
	}
	for _, axis := range cutAxes {
		if slices.Min(lengths[axis]) != slices.Max(lengths[axis]) {
			return fmt.Errorf("the levels of the OME-Zarr image %q differ in length along %q, so a position means another place in each; keep one level only",
				"/"+axis.Owner, axis.Name)
		}
	}
	return nil
}

func subsetImage(d *Dataset, s *subsetting, at string) {
	content := omeContent(s.editAttrs(d, at))
	omero, _ := content["omero"].(metadata.Doc)
	channels, _ := omero["channels"].([]any)
	for _, scales := range omeObjects(content, "multiscales") {
		kept := []any{}
		for _, dataset := range objectsIn(scales["datasets"]) {
			level := path.Join(at, fmt.Sprint(dataset["path"]))
			if s.leavesOut(d, level) {
				continue
			}
			kept = append(kept, dataset)
			dims, axes := []string(nil), objectsIn(scales["axes"])
			if s.Cuts[level] != nil {
				dims = d.Dims(level)
			}
			for i, name := range dims {
				cut, isCut := s.along(d, level, name)
				switch {
				case !isCut:
				case name == "c" || len(axes) == len(dims) && axes[i]["type"] == "channel":
					if len(channels) == d.array(level).Shape[i] {
						omero["channels"] = itemsAt(channels, cut)
					} else if omero != nil {
						d.Notef(at, `the attribute "omero" does not describe the channels that are kept`)
					}
				default:
					if !moveLevel(dataset, len(dims), i, cut) {
						d.Notef(at, "the scale and the translation along %q stay as they are, and do not place the subset", name)
					}
					resetDefaultPlane(omero, name)
				}
			}
		}
		scales["datasets"] = kept
		if len(kept) == 0 {
			d.Notef(at, "no level of this OME-Zarr image is kept")
		}
	}
}

func itemsAt(list []any, cut nd.Axis) []any {
	items := make([]any, cut.Count)
	for i := range items {
		position := cut.Start + i*cut.Step
		if cut.List != nil {
			position = cut.List[i]
		}
		items[i] = list[position]
	}
	return items
}

// resetDefaultPlane has a viewer open the first plane along t or z, since the one that was named has moved or gone.
func resetDefaultPlane(omero metadata.Doc, axis string) {
	defaults, _ := omero["rdefs"].(metadata.Doc)
	if key := map[string]string{"t": "defaultT", "z": "defaultZ"}[axis]; defaults[key] != nil {
		defaults[key] = json.Number("0")
	}
}

// moveLevel makes a level's scale and translation place the positions that are kept of one axis, and reports whether they can.
func moveLevel(dataset metadata.Doc, rank, axis int, cut nd.Axis) bool {
	steps := objectsIn(dataset["coordinateTransformations"])
	if cut.List != nil || cut.Step < 0 || len(steps) == 0 || len(steps) > 2 {
		return false
	}
	if len(steps) == 1 {
		steps = append(steps, metadata.Doc{"type": "translation", "translation": jsonNumbers(make([]float64, rank))})
	}
	scale, translation := cf.Numbers(steps[0]["scale"]), cf.Numbers(steps[1]["translation"])
	if len(scale) != rank || len(translation) != rank {
		return false
	}
	translation[axis] += float64(cut.Start) * scale[axis]
	scale[axis] *= float64(cut.Step)
	steps[0]["scale"] = jsonNumbers(scale)
	steps[1]["translation"] = jsonNumbers(translation)
	dataset["coordinateTransformations"] = []any{steps[0], steps[1]}
	return true
}
