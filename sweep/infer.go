package sweep

import (
	"fmt"
	"slices"
)

// chooseShapeMask says which axes of the full shape are swept, in a sweep that
// does not record it. The shapes decide if they can; next pipefunc's chunks,
// which are 1 along swept axes and whole along internal ones; and else the caller.
func chooseShapeMask(full, chunks, swept []int, given []bool, misfit error) ([]bool, error) {
	found := shapeMasks(full, swept, func(int, bool) bool { return true })
	if len(found) == 0 {
		return nil, fmt.Errorf("%w: the shape %v does not belong to an array of shape %v", misfit, swept, full)
	}
	if len(found) > 1 && len(chunks) == len(full) {
		found = shapeMasks(full, swept, func(axis int, isSwept bool) bool {
			return isSwept && chunks[axis] == 1 || !isSwept && chunks[axis] >= full[axis]
		})
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case given == nil:
		return nil, fmt.Errorf("%w: the shapes %v and %v leave open which axes are swept; give the shape mask", ErrSpec, full, swept)
	case len(given) == len(full):
		if picked, _ := split(given, full); slices.Equal(picked, swept) {
			return given, nil
		}
	}
	return nil, fmt.Errorf("%w: the shape mask %v does not pick %v out of %v", ErrMismatch, given, swept, full)
}

// shapeMasks returns up to two masks that pick swept out of full, among those allowed on every axis.
func shapeMasks(full, swept []int, allowed func(axis int, isSwept bool) bool) [][]bool {
	// ways[n] holds masks for the axes so far that have picked swept[:n].
	ways := make([][][]bool, len(swept)+1)
	ways[0] = [][]bool{{}}
	for axis, extent := range full {
		next := make([][][]bool, len(ways))
		extend := func(n int, mask []bool, isSwept bool) {
			if len(next[n]) < 2 && allowed(axis, isSwept) {
				next[n] = append(next[n], append(slices.Clip(mask), isSwept))
			}
		}
		for n, masks := range ways {
			for _, mask := range masks {
				extend(n, mask, false)
				if n < len(swept) && swept[n] == extent {
					extend(n+1, mask, true)
				}
			}
		}
		ways = next
	}
	return ways[len(swept)]
}
