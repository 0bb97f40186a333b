package simulation

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

type job struct {
	name, target string
	// run does part k of the job. again says that it has been run before.
	run   func(ctx context.Context, st store.Store, k int, again bool) error
	parts int
	// apply is the job's model. It reports whether the job could succeed in w.
	apply func(w world) (next world, possible bool)
	// removes says that the job begins by removing its target.
	removes bool
	// midway, unless nil, returns the worlds that the job passes through.
	midway func(w world) []world
	// resizes says that the job changes shapes, and keeps no record that would tell if it has not ended.
	resizes bool
	// source is nil unless the job is a copy from another store.
	source *source
	runs   int
}

// source is a hierarchy in a store of its own, which no fault befalls.
type source struct {
	service *service
	store   store.Store
	root    string
	values  world
	// unversioned says that nothing shows one part a change in what another has read.
	unversioned bool
}

func pick[T any](s *simulation, options ...T) T { return options[s.random.IntN(len(options))] }

func (s *simulation) must(err error) {
	if err != nil {
		s.t.Fatal(err)
	}
}

// width is that of the array v, whose second axis lets a rechunk go through the temporary store.
const width = 8

// specOf returns the spec of the array at a path, and how many values it has for each step in time.
func specOf(path string, length int) (zarr.Spec, int) {
	spec := zarr.Spec{Shape: []int{length}, DType: nd.Int32, Chunks: []int{2}, Dims: []string{"time"}, Codecs: []codec.Spec{}}
	if strings.HasSuffix(path, "time") {
		return spec, 1
	}
	spec.Shape = []int{length, width}
	spec.Chunks = []int{2, width}
	spec.Dims = []string{"time", "x"}
	return spec, width
}

// fill stores the group g with two arrays, whose values are higher than all before.
func (s *simulation) fill(st store.Store, length int, consolidate bool) world {
	ctx := s.t.Context()
	root, err := zarr.CreateGroup(ctx, st, "", zarr.GroupSpec{Format: pick(s, 2, 3)})
	s.must(err)
	w := world{}
	for _, path := range arrayPaths[:2] {
		s.serial++
		spec, perStep := specOf(path, length)
		for i := range length * perStep {
			w[path] = append(w[path], int32(100*s.serial+i))
		}
		a, err := zarr.Create(ctx, st, path, spec)
		s.must(err)
		s.must(zarr.Write(ctx, a, nd.Select(), w[path]))
	}
	if consolidate {
		s.must(root.Consolidate(ctx))
	}
	return w
}

// newSource returns a source that suits a target: the root, a group or an array.
func (s *simulation) newSource(target string, length int) *source {
	src := &source{service: newService(byGeneration), root: target}
	if target == "k" {
		src.root = "g"
	}
	// Only a group with consolidated metadata can be read without a listing.
	onWeb := src.root != "g" && s.random.IntN(2) == 0
	src.values = s.fill(src.service, length, onWeb || s.random.IntN(2) == 0).below(src.root)
	src.store = src.service
	if onWeb {
		src.store = webServer{src.service}
	}
	switch {
	case s.withoutVersions:
		src.store = relabelled{src.store, "constant"}
	case s.random.IntN(6) == 0:
		src.store = relabelled{src.store, ""}
		src.unversioned = true
	}
	return src
}

// change gives one chunk other values: a chunk of the same size, or none at all.
func (s *simulation) change(src *source) {
	path := pick(s, slices.Sorted(maps.Keys(src.values))...)
	a, err := zarr.Open(s.t.Context(), src.service, keypath.Join(src.root, path))
	s.must(err)
	values := slices.Clone(src.values[path])
	perChunk := 2 * len(values) / a.Shape()[0]
	start := make([]int, len(a.Shape()))
	start[0] = 2 * s.random.IntN(a.Shape()[0]/2)
	chunk := values[start[0]/2*perChunk:][:perChunk]
	copy(chunk, slices.Repeat([]int32{pick(s, -chunk[0], 0)}, perChunk))
	s.must(zarr.Write(s.t.Context(), a, nd.Box(start, a.ChunkShape()), chunk))
	src.values = src.values.with(path, world{"": values})
	s.log("the source's %q becomes %v", path, values)
}

var quiet = dataset.Warn(func(string) {})

func (s *simulation) newJob() *job {
	return pick(s, s.newCopy, s.newCopy, s.newCopy, s.newAppend, s.newAppend, s.newAppend, s.newMigration, s.newCreation, s.newDeletion,
		s.newMove, s.newResize)()
}

func (s *simulation) newCopy() *job {
	j := &job{target: pick(s, "", "g", "g", "k", "k", "g/v", "g/time"), parts: pick(s, 1, 1, 1, 2)}
	j.removes = j.parts == 1 && s.random.IntN(4) > 0
	if !j.removes && s.random.IntN(4) > 0 {
		j.target = "k" // most others would be refused
	}
	return s.asCopy(j)
}

// asCopy completes a job that has its target and its parts, and says whether it overwrites.
func (s *simulation) asCopy(j *job) *job {
	if j.target != "k" || s.random.IntN(3) == 0 {
		j.source = s.newSource(j.target, pick(s, 3, 9, 10))
	}
	chunk := pick(s, 0, 0, 3, 10)
	memory := map[int]int{0: 256, 3: 448, 10: 272}[chunk]
	j.name = fmt.Sprintf("copy to %q, overwrite %v, %d parts, chunks of %d, from g: %v", j.target, j.removes, j.parts, chunk, j.source == nil)
	j.apply = func(w world) (world, bool) {
		values := w.below("g")
		if j.source != nil {
			values = j.source.values
		}
		old := w.below(j.target)
		return w.with(j.target, values), j.removes || len(old) == 0 || old.equals(values)
	}
	j.run = func(ctx context.Context, st store.Store, k int, again bool) error {
		from, root := st, "g"
		if j.source != nil {
			from, root = j.source.store, j.source.root
		}
		src, err := zarr.OpenNode(ctx, from, root)
		if err != nil {
			return err
		}
		opts := []dataset.Option{quiet, dataset.MaxMemory(memory)}
		if chunk > 0 {
			opts = append(opts, dataset.Layout(func(_ string, spec *zarr.Spec) error {
				spec.Chunks = []int{chunk, map[int]int{3: width, 10: 1}[chunk]}[:len(spec.Shape)]
				return nil
			}))
		}
		if j.removes {
			opts = append(opts, dataset.Overwrite())
		}
		if again {
			opts = append(opts, dataset.Resume())
		}
		if j.parts > 1 {
			opts = append(opts, dataset.Part(k, j.parts))
		}
		return dataset.Copy(ctx, st, j.target, src, opts...)
	}
	return j
}

func (s *simulation) newAppend() *job {
	j := &job{target: pick(s, "", "g", "g", "g", "g/time"), parts: 1}
	src := s.newSource(j.target, pick(s, 1, 4))
	opts := []dataset.Option{quiet}
	if s.random.IntN(2) == 0 {
		opts = append(opts, dataset.Overwrite())
	}
	j.name = fmt.Sprintf("append %v to %q, discard %v", src.values, j.target, len(opts) > 1)
	j.apply = func(w world) (world, bool) {
		grown := w.below(j.target)
		for path, more := range src.values {
			if grown[path] == nil || slices.Contains(grown[path], more[0]) && path != "v" && path != "g/v" {
				return nil, false
			}
			grown[path] = slices.Concat(grown[path], more)
		}
		return w.with(j.target, grown), true
	}
	j.run = func(ctx context.Context, st store.Store, _ int, _ bool) error {
		from, err := zarr.OpenNode(ctx, src.store, src.root)
		if err != nil {
			return err
		}
		to, err := zarr.OpenNode(ctx, st, j.target)
		if err != nil {
			return err
		}
		return dataset.Append(ctx, to, from, "time", opts...)
	}
	return j
}

func (s *simulation) newMigration() *job {
	return &job{name: "migrate", parts: 1,
		apply: func(w world) (world, bool) { return w, true },
		run: func(ctx context.Context, st store.Store, _ int, _ bool) error {
			root, err := zarr.OpenNode(ctx, st, "")
			if err == nil {
				_, err = dataset.Migrate(ctx, root, quiet)
			}
			return err
		},
	}
}

func (s *simulation) newCreation() *job {
	s.serial++
	fill := int32(100 * s.serial)
	target := pick(s, "g/v", "g/time")
	spec, perStep := specOf(target, 3)
	spec.Fill = fill
	s.fills = append(s.fills, fill)
	return &job{name: fmt.Sprintf("create %q, overwrite", target), target: target, parts: 1, removes: true,
		apply: func(w world) (world, bool) {
			return w.with(target, world{"": slices.Repeat([]int32{fill}, 3*perStep)}), true
		},
		run: func(ctx context.Context, st store.Store, _ int, _ bool) error {
			_, err := zarr.Create(ctx, st, target, spec, zarr.Overwrite())
			if err != nil {
				s.unlisted = append(s.unlisted, target)
			}
			return err
		},
	}
}

func (s *simulation) newDeletion() *job {
	target := pick(s, "g", "g/v", "k")
	looks := pick(s, true, false)
	return &job{name: fmt.Sprintf("delete %q, with a look: %v", target, looks), target: target, parts: 1, removes: true,
		apply: func(w world) (world, bool) { return w.with(target, nil), true },
		run: func(ctx context.Context, st store.Store, _ int, _ bool) error {
			if looks {
				return dataset.Remove(ctx, st, target, dataset.Recursive(), quiet)
			}
			return zarr.Delete(ctx, st, target)
		},
	}
}
