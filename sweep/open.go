package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

const valuesName, maskName = "array", "mask"

// Open opens the sweep at path, and changes nothing. The error wraps
// [fs.ErrNotExist] if there is none.
//
// want may be the zero Spec. What is set in it must agree with the sweep, or the
// error is [ErrMismatch]. pipefunc's folders record neither a codec nor a shape
// mask, so want supplies them: the codec if it is not [Pickle], and the mask if
// the shapes leave it in doubt.
//
// A folder of pipefunc's storage file_array records no shape either. In a run, at
// RUN/outputs/NAME, that is read from RUN/run_info.json, even if RUN is a local
// folder above the root of st; wanted axes are compared with the run's inputs.
// Anywhere else want supplies the shapes.
func Open[T any](ctx context.Context, st store.Store, path string, want Spec) (*Array[T], error) {
	want, err := want.normalized()
	if err != nil {
		return nil, err
	}
	path = strings.Trim(path, "/")
	values, err := zarr.Open(ctx, st, keypath.Join(path, valuesName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if a, err := openFileArray[T](ctx, st, path, values, want); a != nil || err != nil {
		return a, err
	}
	if err != nil {
		return nil, err
	}
	mask, err := zarr.Open(ctx, st, keypath.Join(path, maskName))
	if err != nil {
		return nil, err
	}
	return arrayOf[T](ctx, values, mask, want)
}

// openFileArray returns nil if the sweep at path is no file_array. values is the Zarr array there, or nil.
func openFileArray[T any](ctx context.Context, st store.Store, path string, values *zarr.Array, want Spec) (*Array[T], error) {
	if values != nil && values.Attrs()[recordKey] != nil {
		return nil, nil
	}
	t, err := findFileArray(ctx, st, path, want, values != nil)
	if t == nil {
		return nil, err
	}
	return arrayOver[T](t)
}

// OpenOrCreate is [Open], but makes the sweep if there is none, and with [Spec.Grow]
// adds values to its axes. Any number of processes may call it at once, and it
// completes what a killed one began.
func OpenOrCreate[T any](ctx context.Context, st store.Store, path string, spec Spec) (*Array[T], error) {
	return openOrCreate[T](ctx, st, path, spec, Files)
}

// openOrCreate gives a new sweep the layout of the backend with an id.
func openOrCreate[T any](ctx context.Context, st store.Store, path string, spec Spec, backend string) (*Array[T], error) {
	spec, err := spec.normalized()
	if err == nil {
		spec, err = spec.completed()
	}
	if err == nil {
		_, err = elementsOf[T](spec)
	}
	if err != nil {
		return nil, err
	}
	path = strings.Trim(path, "/")
	// The mask is made last and looked for first, so a sweep that has one has its values.
	mask, err := zarr.Open(ctx, st, keypath.Join(path, maskName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	values, err := zarr.Open(ctx, st, keypath.Join(path, valuesName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if a, err := openFileArray[T](ctx, st, path, values, spec); a != nil || err != nil {
		return a, err
	}
	if values == nil && mask == nil && backend == FileArray {
		if err := createFileArray(ctx, st, path, spec); err != nil {
			return nil, err
		}
		return Open[T](ctx, st, path, spec)
	}
	if values == nil {
		if mask != nil {
			return nil, fmt.Errorf("%w: %q is there without %q; remove it to begin again", ErrFormat, mask.Path(), keypath.Join(path, valuesName))
		}
		values, err = createValues(ctx, st, path, spec)
	}
	if err == nil {
		err = checkAdoptable(ctx, st, values, mask != nil, spec)
	}
	if err == nil && spec.Grow {
		err = extendAxes(ctx, path, values, spec)
	}
	if err == nil && mask == nil {
		var stored Spec
		stored, err = describeValues(values, spec)
		if err == nil {
			mask, err = createMask(ctx, st, path, stored, values.Format())
		}
	}
	if err == nil && isGrowing(values, mask.Shape()) {
		err = finishGrowing(ctx, path, values, mask, spec)
	}
	if err != nil {
		return nil, err
	}
	return arrayOf[T](ctx, values, mask, spec)
}

// checkAdoptable keeps a sweep from overwriting an array that only has the right
// name. One without our record must be as pipefunc makes it: of encoded objects,
// and empty until it has a mask. Numbers will do if they were asked for.
func checkAdoptable(ctx context.Context, st store.Store, values *zarr.Array, hasMask bool, want Spec) error {
	if _, ours := values.Attrs()[recordKey]; ours {
		return nil
	}
	if values.DType() != nd.Bytes && !want.isTyped() && !hasPickledChunks(values) {
		return fmt.Errorf("%w: %q is an array of %v that no sweep made", ErrFormat, values.Path(), values.DType())
	}
	if hasMask {
		return nil
	}
	for entry, err := range objects.List(ctx, st, values.Path(), true) {
		if err != nil {
			return err
		}
		if name := keypath.Relative(values.Path(), entry.Key); name != "zarr.json" && !strings.HasPrefix(name, ".") {
			return fmt.Errorf("%w: %q has values but no mask", ErrFormat, values.Path())
		}
	}
	return nil
}

func arrayOf[T any](ctx context.Context, values, mask *zarr.Array, want Spec) (*Array[T], error) {
	if mask.DType() != nd.Bool || mask.Fill().Value() != true {
		return nil, fmt.Errorf("%w: the mask holds %v with the fill %v, not bool with true", ErrFormat, mask.DType(), mask.Fill())
	}
	if err := followMask(ctx, values, mask); err != nil {
		return nil, err
	}
	spec, err := describe(values, mask.Shape(), want, ErrFormat)
	if err != nil {
		return nil, err
	}
	t := &table{grid: gridOf(spec), spec: spec, names: axisNames(spec.Axes), values: values, mask: mask}
	t.chunkPerCell = t.hasChunkPerCell()
	t.shards = newShardCache(t)
	t.batch.pending, t.batch.committed = map[int][][]byte{}, time.Now()
	t.width = t.block
	if spec.isTyped() {
		t.width = 1
	}
	if hasPickledChunks(values) {
		t.width, t.chunkPerCell = 1, false
		t.pickled, err = openPickledChunks(values, &t.grid)
		if err != nil {
			return nil, err
		}
	}
	if t, err = t.matching(want); err != nil {
		return nil, err
	}
	return arrayOver[T](t)
}

func arrayOver[T any](t *table) (*Array[T], error) {
	elements, err := elementsOf[T](t.spec)
	if err != nil {
		return nil, err
	}
	elements.whole = wholeBlockOf(t)
	return &Array[T]{table: t, elements: elements}, nil
}

// describe returns the spec of a stored sweep, which must agree with want. swept
// is the mask's shape; if that does not suit the values, the error wraps misfit.
func describe(values *zarr.Array, swept []int, want Spec, misfit error) (s Spec, err error) {
	if attribute, ok := values.Attrs()[recordKey]; ok {
		s, err = parseRecord(attribute, want.Codec)
		if err != nil {
			return Spec{}, err
		}
	}
	isPickled := hasPickledChunks(values)
	switch dtype := values.DType(); {
	case isPickled:
		s.Codec = recordedCodec(codecRecord(Pickle()), want.Codec)
	case isNumeric(dtype):
		s.DType, s.Codec = dtype, nil
	case dtype != nd.Bytes:
		return Spec{}, fmt.Errorf("%w: the array holds %v, not encoded objects or numbers", ErrFormat, dtype)
	case s.Codec == nil && want.Codec != nil:
		s.Codec = want.Codec
	case s.Codec == nil:
		s.Codec = Pickle()
	}
	full := values.Shape()
	if s.ShapeMask == nil {
		s.ShapeMask, err = chooseShapeMask(full, values.ChunkShape(), swept, want.ShapeMask, misfit)
		if err != nil {
			return Spec{}, err
		}
	}
	if len(s.ShapeMask) != len(full) {
		return Spec{}, fmt.Errorf("%w: the shape mask %v does not suit the shape %v", ErrFormat, s.ShapeMask, full)
	}
	s.Shape, s.InternalShape = split(s.ShapeMask, full)
	if _, err := s.normalized(); err != nil {
		return Spec{}, fmt.Errorf("%w: %s", ErrFormat, strings.TrimPrefix(err.Error(), ErrSpec.Error()+": "))
	}
	if !slices.Equal(s.Shape, swept) && isGrowing(values, swept) {
		s = s.before(swept)
	}
	if difference := s.differenceFrom(want); difference != "" {
		return Spec{}, fmt.Errorf("%w: %s", ErrMismatch, difference)
	}
	if !slices.Equal(s.Shape, swept) {
		return Spec{}, fmt.Errorf("%w: the mask has shape %v, but the swept axes %v", misfit, swept, s.Shape)
	}
	if isPickled {
		return s, s.checkSize(ErrFormat)
	}
	return s, cmp.Or(s.checkSize(ErrFormat), values.Check())
}
