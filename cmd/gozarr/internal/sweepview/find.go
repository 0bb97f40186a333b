// Package sweepview finds the sweeps at a location, and prints their state and their cells.
//
// It may import the library, runfolder, pyvalue and printer.
package sweepview

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"strings"

	"github.com/gozarr/zarr/cmd/gozarr/internal/runfolder"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/pickleop"
	"github.com/gozarr/zarr/internal/format/pipefunc"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/location"
	"github.com/gozarr/zarr/sweep"
)

// Result is a sweep, or one pickle, which counts as a sweep without axes.
type Result struct {
	// Name is that of a run's output, if a whole run was asked for.
	Name string
	// Spec has the shapes and, if they are known, the swept axes.
	Spec sweep.Spec

	// mayHaveFailed is true if pipefunc may have stored errors, which only the values show.
	mayHaveFailed bool
	// run is set if its inputs are the parameters of output.
	run    *runfolder.Folder
	output pipefunc.Output

	missing func(context.Context) ([]bool, error)
	cells   func(context.Context) iter.Seq2[sweep.Entry[any], error]
	// failures is nil where none are stored.
	failures func(context.Context) iter.Seq2[sweep.FailureRecord, error]
}

// Each calls use for a sweep, for a pickle, or for each output of a pipefunc run.
// shapeMask may be nil.
func Each(ctx context.Context, open runfolder.Opener, text string, shapeMask []bool, use func(Result) error) error {
	if dir, name := runfolder.Parent(text); strings.HasSuffix(name, pipefunc.PickleSuffix) {
		return open(ctx, dir, func(at *location.Location) error {
			data, err := objects.Read(ctx, at.Store, keypath.Join(at.Path, name), runfolder.PickleLimit)
			if err != nil {
				return err
			}
			return use(single(data))
		})
	}
	isOutput := false
	_, err := runfolder.Around(ctx, open, text, func(run *runfolder.Folder, name string) error {
		var o pipefunc.Output
		if o, isOutput = run.Output(name); !isOutput {
			return nil
		}
		result, err := openOutput(ctx, run, o, shapeMask)
		if err != nil {
			return err
		}
		return use(result)
	})
	if isOutput || err != nil {
		return err
	}
	return open(ctx, text, func(at *location.Location) error { return eachAt(ctx, at, shapeMask, use) })
}

// eachAt is Each for a location that is no output of a run.
func eachAt(ctx context.Context, at *location.Location, shapeMask []bool, use func(Result) error) error {
	result, err := openSweep(ctx, at.Store, at.Path, shapeMask)
	run, runErr := runfolder.Open(ctx, at.Store, at.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && errors.Is(runErr, fs.ErrNotExist):
		return fmt.Errorf("%s is no sweep, which has an array and a mask, and no run folder, which has a run_info.json", at)
	case errors.Is(err, fs.ErrNotExist):
		err = runErr
	case err == nil:
		err = use(result)
	default:
		return err
	}
	// A sweep that was made in a run folder does not hide the run.
	if run != nil {
		return errors.Join(err, eachOutput(ctx, run, use))
	}
	return err
}

// eachOutput goes on after an output that cannot be read, and fails at the end.
func eachOutput(ctx context.Context, run *runfolder.Folder, use func(Result) error) error {
	var failures []error
	for _, output := range run.Outputs {
		result, err := openOutput(ctx, run, output, nil)
		if err == nil {
			result.Name = output.Name
			err = use(result)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("output %s: %w", output.Name, err))
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return errors.Join(failures...)
}

func openSweep(ctx context.Context, st store.Store, dir string, shapeMask []bool) (Result, error) {
	a, err := sweep.Open[any](ctx, st, dir, sweep.Spec{ShapeMask: shapeMask})
	if err != nil {
		return Result{}, err
	}
	result := Result{Spec: a.Spec(), missing: a.MaskLinear, cells: a.All, failures: a.Failures}
	// pipefunc writes only in run folders. One of its sweeps may have been moved out, but has no named axes then.
	result.mayHaveFailed = result.Spec.Axes == nil && !result.Spec.Packed && result.Spec.Codec != nil
	return result, nil
}

func openOutput(ctx context.Context, run *runfolder.Folder, o pipefunc.Output, shapeMask []bool) (result Result, err error) {
	if shapeMask == nil && o.Storage != pipefunc.FileArray {
		shapeMask = o.ShapeMask
	}
	switch {
	case !o.Mapped:
		var data []byte
		data, err = objects.Read(ctx, run.Store, run.Key(o.Key), runfolder.PickleLimit)
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		result = single(data)
	case o.InDict():
		result, err = openDict(ctx, run, o)
	default:
		result, err = openSweep(ctx, run.Store, run.Key(o.Key), shapeMask)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return Result{}, fmt.Errorf("%s holds no sweep; pipefunc saves its memory storages only when a map ends", o.Key)
	}
	result.mayHaveFailed = !o.StopsOnError
	if err == nil && o.Mapped && result.Spec.Axes == nil && len(o.Shape) == len(result.Spec.Shape) {
		result.Spec.Axes = sweptAxes(o)
		result.run, result.output = run, o
	}
	return result, err
}

func sweptAxes(o pipefunc.Output) (axes []sweep.Axis) {
	for i, name := range o.Axes {
		if o.ShapeMask[i] {
			axes = append(axes, sweep.Axis{Name: name})
		}
	}
	return axes
}

// single takes a pickle that is cut short for one that is missing.
func single(data []byte) Result {
	missing, _ := pickleop.IsCutShort(bytes.NewReader(data), int64(len(data))) // reading memory does not fail
	return Result{
		mayHaveFailed: true,
		missing:       func(context.Context) ([]bool, error) { return []bool{missing}, nil },
		cells: func(context.Context) iter.Seq2[sweep.Entry[any], error] {
			return func(yield func(sweep.Entry[any], error) bool) {
				entry := sweep.Entry[any]{Missing: missing, Values: make([]any, 1)}
				var err error
				if !missing {
					err = sweep.Pickle().Decode(data, &entry.Values[0])
					entry.Err = cmp.Or(err, sweep.FailureOf(entry.Values[0]))
				}
				if err != nil {
					entry.Values = nil
				}
				yield(entry, err)
			}
		},
	}
}
