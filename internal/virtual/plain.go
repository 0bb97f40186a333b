package virtual

import (
	"context"
	"slices"
)

// IsReadInRanges reports whether the chunks of an array that has been opened are only a way to reach
// its values, and are not computed, so that a range of one costs no more than its own bytes.
func (s *Store) IsReadInRanges(ctx context.Context, path string) bool {
	e, _, err := s.walk(ctx, path)
	if err != nil || e.node.Array == nil || !e.node.Array.Arbitrary || slices.Contains(e.node.Array.Spec.Shape, 0) {
		return false
	}
	first, present, err := e.node.Array.Chunks.Find(ctx, make([]int, len(e.node.Array.Spec.Shape)))
	return err == nil && present && first.Compute == nil
}
