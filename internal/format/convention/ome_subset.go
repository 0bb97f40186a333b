package convention

import (
	"fmt"
	"slices"

	"github.com/gozarr/zarr/internal/format/keypath"
	ngff "github.com/gozarr/zarr/internal/format/ome"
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
		switch {
		case s.Cuts[at] != nil && ngff.IsTIFFSeries(d.attrs(at)):
			for _, note := range ngff.SubsetSeries(s.editAttrs(d, at), d.Dims(at), d.array(at).Shape, s.Cuts[at]) {
				d.Notef(at, "%s", note)
			}
		case d.array(at) != nil || !changed[at]:
		case ngff.IsImage(d.attrs(at)):
			subsetImage(d, s, at)
		case ngff.HasMultiscales(d.attrs(at)):
			d.Notef(at, "the attribute multiscales stays as it is, and may not be true of the subset")
		case thinned[at] && ngff.ListsImages(d.attrs(at)):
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
				if !ngff.IsImage(d.attrs(above)) {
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
			return fmt.Errorf("the levels of the OME-Zarr image %q differ in length along %q, so a position means another place in each; keep one level only, such as the variable 0",
				"/"+axis.Owner, axis.Name)
		}
	}
	return nil
}

func subsetImage(d *Dataset, s *subsetting, at string) {
	notes := ngff.Subset(s.editAttrs(d, at), func(name string) (cuts []ngff.Cut, isKept bool) {
		level := keypath.Join(at, name)
		if s.Cuts[level] == nil {
			return nil, !s.leavesOut(d, level)
		}
		dims := d.Dims(level)
		for i, dim := range dims {
			if positions, isCut := s.along(d, level, dim); isCut {
				cuts = append(cuts, ngff.Cut{Name: dim, Axis: i, Rank: len(dims), Length: d.array(level).Shape[i], Kept: positions})
			}
		}
		return cuts, !s.leavesOut(d, level)
	})
	for _, note := range notes {
		d.Notef(at, "%s", note)
	}
}
