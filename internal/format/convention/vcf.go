package convention

import (
	"fmt"
	"slices"

	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
)

// vcf is VCF Zarr. Its readers take all arrays to be cut alike along the variants,
// and find a region's chunks by their numbers in the array region_index.
type vcf struct{ silent }

const (
	vcfAxis  = "variants"
	vcfIndex = "region_index"
	// RegionIndexFields is the length of a row of a region index.
	RegionIndexFields = 6
)

func (vcf) governs(group *metadata.Node) bool { return group.Attrs["vcf_zarr_version"] != nil }

// indexBeside returns the path of the region index in a group, if it has one.
func indexBeside(d *Dataset, group string) (string, bool) {
	at := keypath.Join(group, vcfIndex)
	return at, d.array(at) != nil && d.array(keypath.Join(group, "variant_position")) != nil
}

// checkGrowth lets the variants grow only together with their index.
func (vcf) checkGrowth(d *Dataset, growing map[string]bool, dim string) error {
	for _, at := range d.arrays {
		group, _ := split(at)
		if index, ok := indexBeside(d, group); ok && growing[at] && !growing[index] && dim == vcfAxis {
			return fmt.Errorf("%q would not list the new variants, and queries would miss them; it is renewed only by an append to its whole group, whose arrays are cut alike", "/"+index)
		}
	}
	return nil
}

// subset has [Dataset.Recut] renew the index of each group whose variants are picked.
func (vcf) subset(d *Dataset, s *subsetting) error {
	for at := range s.Cuts {
		cut, isCut := s.along(d, at, vcfAxis)
		if !isCut {
			continue
		}
		group, _ := split(at)
		s.renumbered[group] = true
		index, indexed := indexBeside(d, group)
		switch {
		case !indexed || !s.Kept[index]:
		case cut.Dropped || cut.Step < 0 || !slices.IsSorted(cut.List) || !s.Kept[keypath.Join(group, "variant_position")]:
			return fmt.Errorf("%q cannot be made anew unless the variants keep their axis, their order and their positions; drop it", "/"+index)
		}
	}
	return nil
}

// StaleIndex is a region index that a copy or an append makes wrong.
type StaleIndex struct {
	Path string
	// Contig, Position and Length are the paths of the arrays that it is made from. They may be absent.
	Contig, Position, Length string
	// Chunk is the new number of variants in a chunk.
	Chunk int
}

func indexIn(group string, chunk int) StaleIndex {
	in := func(name string) string { return keypath.Join(group, name) }
	return StaleIndex{in(vcfIndex), in("variant_contig"), in("variant_position"), in("variant_length"), chunk}
}

// IndexPaths returns those of the region indexes.
func (d *Dataset) IndexPaths() (paths []string) {
	for _, at := range d.arrays {
		group, _ := split(at)
		if index, ok := indexBeside(d, group); ok && index == at {
			paths = append(paths, at)
		}
	}
	return paths
}

// IndexesAlong returns the paths of the region indexes that are wrong once the axis dim has grown.
func (d *Dataset) IndexesAlong(dim string) []string {
	if dim != vcfAxis {
		return nil
	}
	return d.IndexPaths()
}

// RegionIndexes returns those of [Dataset.IndexesAlong] that can be made anew, since their groups are cut alike along the variants.
func (d *Dataset) RegionIndexes(dim string) (indexes []StaleIndex) {
	for _, index := range d.IndexesAlong(dim) {
		group, _ := split(index)
		var lengths []int
		for _, at := range d.arrays {
			in, _ := split(at)
			axis := slices.Index(d.array(at).Dims, vcfAxis)
			if in != group || axis < 0 {
				continue
			}
			length := 0
			if chunks := d.nodes[at].Spec().Chunks; chunks != nil {
				length = chunks[axis]
			}
			lengths = append(lengths, length)
		}
		if lengths = slices.Compact(lengths); len(lengths) == 1 && lengths[0] > 0 {
			indexes = append(indexes, indexIn(group, lengths[0]))
		}
	}
	return indexes
}

// CutsAlike reports whether readers expect the chunks of all arrays to have one length along the axis dim.
func (d *Dataset) CutsAlike(dim string) bool {
	for _, n := range d.nodes {
		if dim == vcfAxis && (vcf{}).governs(n) {
			return true
		}
	}
	return d.IndexesAlong(dim) != nil
}

// Recut returns the indexes that must be made anew when the arrays get the chunks that
// chunksOf gives, which are nil on an irregular grid. It notes those for which no new one would be right.
func (d *Dataset) Recut(chunksOf func(at string) []int) (stale []StaleIndex) {
	// The lengths of the chunks along the variants, in each group that has one that changes.
	lengths, changed := map[string][]int{}, map[string]bool{}
	for _, at := range d.arrays {
		axis := slices.Index(d.array(at).Dims, vcfAxis)
		if axis < 0 {
			continue
		}
		group, _ := split(at)
		old, now := d.nodes[at].Spec().Chunks, chunksOf(at)
		length := 0
		if now != nil {
			length = now[axis]
		}
		lengths[group] = append(lengths[group], length)
		changed[group] = changed[group] || d.renumbered[group] || (old == nil) != (now == nil) || old != nil && old[axis] != length
	}
	for group, all := range lengths {
		index, indexed := indexBeside(d, group)
		even := slices.Min(all) == slices.Max(all) && all[0] > 0
		switch {
		case !changed[group]:
		case indexed && even:
			stale = append(stale, indexIn(group, all[0]))
		case indexed:
			d.Notef(index, "the chunk numbers in it no longer hold, since the arrays are now cut unalike along %q; queries may miss variants", vcfAxis)
		case !even && d.attrs(group)["vcf_zarr_version"] != nil:
			d.Notef(group, "the arrays are now cut unalike along %q, which readers of VCF Zarr do not expect", vcfAxis)
		}
	}
	return stale
}

// AppendVariant returns the rows of a region index with variant number i entered. Variants come in order.
//
// A row is for one contig in one chunk. It has the chunk, the contig, the first and
// the last position, the farthest end, and the number of variants.
func (s StaleIndex) AppendVariant(rows []int64, i int, contig, position, length int64) []int64 {
	chunk, end := int64(i/s.Chunk), position+length-1
	last := rows[max(len(rows)-RegionIndexFields, 0):]
	if len(last) == 0 || last[0] != chunk || last[1] != contig {
		return append(rows, chunk, contig, position, position, end, 1)
	}
	last[3] = position
	last[4] = max(last[4], end)
	last[5]++
	return rows
}
