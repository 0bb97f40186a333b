package job

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"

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
