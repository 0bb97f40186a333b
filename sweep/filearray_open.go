package sweep

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/pipefunc"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/sweep/pickle"
)

// recordFile is the record of a file_array that was made here and not in a run, with
// the full shape as one more key. pipefunc ignores the file.
const recordFile = "." + recordKey + ".json"

// runOutput is a mapped output of a pipefunc run.
type runOutput struct {
	pipefunc.Output
	run *pipefunc.Run
	// store holds the run's folder, dir.
	store store.Store
	dir   string
}

// findOutput returns nil unless dir is RUN/outputs/NAME, and the run lists that
// output. In a local folder, RUN may lie above the root of the store.
func findOutput(ctx context.Context, st store.Store, dir string) (*runOutput, error) {
	o, name := runOutput{store: st}, path.Base(dir)
	if outputs := path.Dir(dir); path.Base(outputs) == pipefunc.OutputsName {
		o.dir = strings.TrimSuffix(strings.TrimSuffix(outputs, pipefunc.OutputsName), "/")
	} else if root := store.TraitsOf(st).Folder; root == "" {
		return nil, nil
	} else if run, base, ok := pipefunc.RunFolder(filepath.Join(root, dir)); ok {
		o.store, name = store.Local(run), base
	} else {
		return nil, nil
	}
	data, err := objects.Read(ctx, o.store, keypath.Join(o.dir, pipefunc.InfoName), pipefunc.InfoLimit)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	o.run, err = pipefunc.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrFormat, err)
	}
	o.Output, _ = o.run.Output(name)
	if !o.Mapped {
		return nil, nil
	}
	return &o, nil
}

// findFileArray returns nil if dir holds no file_array, and no run means it to.
// hasArray says whether dir has a Zarr array without our record, which only a run overrules.
func findFileArray(ctx context.Context, st store.Store, dir string, want Spec, hasArray bool) (*table, error) {
	files := &cellFiles{store: st, dir: dir}
	var s Spec
	o, err := findOutput(ctx, st, dir)
	switch {
	case o != nil && o.Storage == pipefunc.FileArray:
		s, err = o.describe(ctx, files, want)
	case hasArray:
		return nil, nil
	case o != nil && o.Storage != "" && !o.InZarr():
		return nil, fmt.Errorf("%w: the run keeps output %q in the storage %q, and only %s and the Zarr storages can be opened",
			ErrFormat, o.Name, o.Storage, FileArray)
	case err == nil:
		s, err = files.describe(ctx, want)
	}
	if err != nil || s.ShapeMask == nil {
		return nil, err
	}
	s.Codec = recordedCodec(codecRecord(Pickle()), want.Codec)
	fixed, cause := want, filesCannotGrow
	fixed.Grow = false
	if o != nil {
		cause = runsCannotGrow
	}
	if difference := s.differenceFrom(fixed); difference != "" && want.Grow {
		return nil, fmt.Errorf("%w: %s; %s", ErrMismatch, difference, cause)
	} else if difference != "" {
		return nil, fmt.Errorf("%w: %s", ErrMismatch, difference)
	}
	if err := s.checkSize(ErrFormat); err != nil {
		return nil, err
	}
	return &table{grid: gridOf(s), spec: s, names: axisNames(s.Axes), width: 1, files: files}, nil
}

// describe returns the shapes of the output, and its inputs as axes if any are wanted.
func (o *runOutput) describe(ctx context.Context, files *cellFiles, want Spec) (Spec, error) {
	if slices.Contains(o.Shape, pipefunc.Unknown) {
		return Spec{}, fmt.Errorf("%w: the run has not yet found the shape of output %q", ErrFormat, o.Name)
	}
	s := Spec{Shape: o.Shape, InternalShape: append([]int{}, o.InternalShape...), ShapeMask: o.ShapeMask}
	if slices.Contains(o.InternalShape, pipefunc.Unknown) {
		// Each block is then read as one value.
		s.InternalShape, s.ShapeMask = []int{}, slices.Repeat([]bool{true}, len(s.Shape))
		files.readOnly = fmt.Errorf("%w until pipefunc has found the internal shape of output %q", zarr.ErrReadOnly, o.Name)
	}
	parameters := o.run.Parameters(o.Output)
	for axis, wanted := range want.Axes {
		isWanted := func(p pipefunc.Parameter) bool { return p.Name == wanted.Name && slices.Equal(p.Along, []int{axis}) }
		if !slices.ContainsFunc(parameters, isWanted) {
			return Spec{}, fmt.Errorf("%w: the run has no input %q along axis %d of output %q", ErrMismatch, wanted.Name, axis, o.Name)
		}
		stored, err := o.readAxis(ctx, wanted)
		if err != nil {
			return Spec{}, err
		}
		s.Axes = append(s.Axes, stored)
	}
	return s, nil
}

// readAxis reads an input of the run, with values of the type that the wanted axis has.
func (o *runOutput) readAxis(ctx context.Context, want Axis) (Axis, error) {
	if want.Values == nil {
		return want, nil
	}
	key, ok := o.run.PickleOf(want.Name)
	if !ok {
		return Axis{}, fmt.Errorf("%w: the run records %q only as a default, so give the axis no values", ErrMismatch, want.Name)
	}
	data, err := objects.Read(ctx, o.store, keypath.Join(o.dir, key), pickleLimit)
	if err != nil {
		// An absent input must not pass for an absent sweep.
		return Axis{}, fmt.Errorf("%w: %s", ErrFormat, errs.In(key, err).Error())
	}
	values := reflect.New(reflect.TypeOf(want.Values))
	if err := pickle.Unmarshal(data, values.Interface()); err != nil {
		return Axis{}, fmt.Errorf("%w: the run's input %q: %w", ErrMismatch, want.Name, err)
	}
	return Axis{want.Name, values.Elem().Interface()}, nil
}

// describe returns the spec of a folder outside a run: its record, or else the
// wanted shapes if it has cells. The spec is zero if it has neither.
func (f *cellFiles) describe(ctx context.Context, want Spec) (Spec, error) {
	// The record is stored before any cell, so it is looked for after them.
	cells, err := f.list(ctx)
	if err != nil && !objects.CannotList(err) {
		return Spec{}, err
	}
	data, err := objects.Read(ctx, f.store, keypath.Join(f.dir, recordFile), pipefunc.InfoLimit)
	switch {
	case err == nil:
		return parseRecordFile(data)
	case len(cells) == 0 && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)):
		return Spec{}, nil // some web servers forbid all names that begin with a dot
	case !errors.Is(err, fs.ErrNotExist):
		return Spec{}, err
	case want.Shape == nil:
		return Spec{}, fmt.Errorf("%w: the folder has the files of a %s, whose shape is known only in RUN/outputs/NAME, from RUN/%s",
			ErrSpec, FileArray, pipefunc.InfoName)
	}
	s, err := Spec{Shape: want.Shape, InternalShape: want.InternalShape, ShapeMask: want.ShapeMask}.completed()
	if _, size := stridesOf(s.Shape); err == nil && slices.Max(cells) >= size {
		err = fmt.Errorf("%w: it has %s, which lies outside the shape %v", ErrMismatch, pipefunc.CellName(slices.Max(cells)), s.Shape)
	}
	return s, err
}

func parseRecordFile(data []byte) (Spec, error) {
	var file struct{ Shape []int }
	attribute, err := jsondoc.Parse(data)
	if err == nil {
		err = json.Unmarshal(data, &file)
	}
	if err != nil {
		return Spec{}, fmt.Errorf("%w: %s: %w", ErrFormat, recordFile, err)
	}
	r, err := parseRecord(attribute, nil)
	if err != nil {
		return Spec{}, err
	}
	if len(r.ShapeMask) != len(file.Shape) {
		return Spec{}, fmt.Errorf("%w: %s: the shape mask %v does not suit the shape %v", ErrFormat, recordFile, r.ShapeMask, file.Shape)
	}
	s := Spec{Axes: r.Axes, InternalAxes: r.InternalAxes, ShapeMask: r.ShapeMask}
	s.Shape, s.InternalShape = split(s.ShapeMask, file.Shape)
	if _, err := s.normalized(); err != nil {
		return Spec{}, fmt.Errorf("%w: %s: %s", ErrFormat, recordFile, err.Error())
	}
	return s, nil
}

// createFileArray stores the record of a complete spec, unless there is one.
func createFileArray(ctx context.Context, st store.Store, dir string, s Spec) error {
	if s.Packed || s.isTyped() || s.Codec != nil && codecText(s.Codec) != codecText(Pickle()) {
		return fmt.Errorf("%w: a %s has one pickle for each cell, so it takes no Packed, DType or other Codec", ErrSpec, FileArray)
	}
	w, err := objects.Writer(st)
	if err != nil {
		return err
	}
	record, err := recordOf(s)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrSpec, err)
	}
	fields, _ := record.(map[string]any)
	fields["shape"] = interleave(s.ShapeMask, s.Shape, s.InternalShape)
	data, err := jsondoc.Format(fields, "  ")
	if err != nil {
		return err
	}
	err = w.Put(ctx, keypath.Join(dir, recordFile), data, store.Condition{IfAbsent: true})
	if errors.Is(err, store.ErrConflict) {
		return nil
	}
	return err
}
