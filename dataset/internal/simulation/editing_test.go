package simulation

import (
	"context"
	"fmt"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/store"
)

func (s *simulation) newMove() *job {
	ends := pick(s, [2]string{"g", "k"}, [2]string{"g", "k"}, [2]string{"k", "g"}, [2]string{"g/v", "k/v"})
	from, to := ends[0], ends[1]
	copied := func(w world) world { return w.with(to, w.below(from)) }
	return &job{name: fmt.Sprintf("move %q to %q", from, to), target: to, parts: 1,
		apply: func(w world) (world, bool) {
			if len(w.below(from)) == 0 {
				return w, true // an empty group, or a run that only tidies up
			}
			return copied(w).with(from, nil), len(w.below(to)) == 0 || w.below(to).equals(w.below(from))
		},
		midway: func(w world) []world {
			if len(w.below(to)) > 0 {
				return nil
			}
			return []world{copied(w)}
		},
		run: func(ctx context.Context, st store.Store, _ int, _ bool) error {
			return dataset.Move(ctx, st, from, to, quiet)
		},
	}
}

func (s *simulation) newResize() *job {
	length := pick(s, 1, 5, 7)
	resized := func(w world, paths ...string) world {
		for _, path := range paths {
			if old := w[path]; old != nil {
				_, perStep := specOf(path, length)
				values := make([]int32, length*perStep)
				if slices.Contains(s.fills, old[0]) {
					values = slices.Repeat(old[:1], len(values))
				}
				copy(values, old)
				w = w.with(path, world{"": values})
			}
		}
		return w
	}
	paths := slices.Clone(arrayPaths[:2])
	return &job{name: fmt.Sprintf("resize g to %d", length), target: "g", parts: 1, resizes: true,
		apply:  func(w world) (world, bool) { return resized(w, paths...), true },
		midway: func(w world) []world { return []world{resized(w, paths[0]), resized(w, paths[1])} },
		run: func(ctx context.Context, st store.Store, _ int, _ bool) error {
			group, err := zarr.OpenGroup(ctx, st, "g")
			if err != nil {
				return err
			}
			return dataset.Resize(ctx, group, map[string]int{"time": length}, quiet)
		},
	}
}
