package job

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"

	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/metadata"
)

// Fingerprint returns a hash of a tree's documents and of anything else that JSON can hold.
func Fingerprint(tree []metadata.Member, more ...any) (string, error) {
	for _, m := range tree {
		more = append(more, m.Path)
		for _, name := range slices.Sorted(maps.Keys(m.Docs)) {
			more = append(more, name, m.Docs[name])
		}
	}
	text, err := jsondoc.Format(more, "")
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:]), err
}

// FingerprintPart returns a hash that differs between any two parts of a dataset.
func FingerprintPart(part convention.Part) (string, error) {
	var facts []any
	for _, at := range slices.Sorted(maps.Keys(part.Kept)) {
		facts = append(facts, at, part.Shifts[at].Degrees)
		for _, cut := range part.Cuts[at] {
			facts = append(facts, cut.Start, cut.Step, cut.Count, cut.List, cut.Dropped)
		}
	}
	return Fingerprint(nil, facts...)
}
