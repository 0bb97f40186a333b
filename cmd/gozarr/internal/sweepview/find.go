// Package sweepview finds the sweeps at a location, and prints their state and their cells.
//
// It may import the library, pipefunc and pyvalue.
package sweepview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"math"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gozarr/zarr/cmd/gozarr/internal/pipefunc"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/location"
	"github.com/gozarr/zarr/sweep"
)

const pickleLimit = math.MaxInt32

// Opener calls use with the location that text names, and then closes it.
type Opener func(ctx context.Context, text string, use func(*location.Location) error) error

// Result is a sweep, or one pickle, which counts as a sweep without axes.
type Result struct {
	// Name is that of a run's output, if a whole run was asked for.
	Name string
	// Spec has the shapes and, if they are known, the swept axes.
	Spec sweep.Spec

	// mayHaveFailed is true if pipefunc may have stored errors, which only the values show.
	mayHaveFailed bool

	missing func(context.Context) ([]bool, error)
	cells   func(context.Context) iter.Seq2[sweep.Entry[any], error]
}

// Each calls use for a sweep, for a pickle, or for each output of a pipefunc run.
// shapeMask may be nil.
func Each(ctx context.Context, open Opener, text string, shapeMask []bool, use func(Result) error) error {
	dir, name := parent(text)
	if strings.HasSuffix(name, pipefunc.PickleSuffix) {
		return open(ctx, dir, func(at *location.Location) error {
			data, err := objects.Read(ctx, at.Store, keypath.Join(at.Path, name), pickleLimit)
			if err != nil {
				return err
			}
			return use(single(data, true))
		})
	}
	output := pipefunc.Output{Mapped: true}
	if run, folder := parent(dir); folder == "outputs" {
		err := open(ctx, run, func(at *location.Location) error {
			outputs, err := pipefunc.Outputs(ctx, at.Store, at.Path)
			if i := slices.IndexFunc(outputs, func(o pipefunc.Output) bool { return o.Name == name && o.Mapped }); i >= 0 {
				output = outputs[i]
			}
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return open(ctx, text, func(at *location.Location) error {
		output.Name, output.Key = "", at.Path
		result, err := openOutput(ctx, at.Store, output, shapeMask)
		if errors.Is(err, fs.ErrNotExist) {
			return eachOutput(ctx, at, use)
		}
		if err != nil {
			return err
		}
		err = use(result)
		// A sweep that was made in a run folder does not hide the run.
		if outputs, _ := pipefunc.Outputs(ctx, at.Store, at.Path); len(outputs) > 0 {
			return errors.Join(err, eachOutput(ctx, at, use))
		}
		return err
	})
}

// eachOutput goes on after an output that cannot be read, and fails at the end.
func eachOutput(ctx context.Context, at *location.Location, use func(Result) error) error {
	outputs, err := pipefunc.Outputs(ctx, at.Store, at.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is no sweep, which has an array and a mask, and no run folder, which has a run_info.json", at)
	}
	if err != nil {
		return err
	}
	var failures []error
	for _, output := range outputs {
		result, err := openOutput(ctx, at.Store, output, nil)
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

func openOutput(ctx context.Context, st store.Store, o pipefunc.Output, shapeMask []bool) (Result, error) {
	if !o.Mapped {
		data, err := objects.Read(ctx, st, o.Key, pickleLimit)
		if errors.Is(err, fs.ErrNotExist) {
			return single(nil, false), nil
		}
		result := single(data, true)
		result.mayHaveFailed = !o.StopsOnError
		return result, err
	}
	if shapeMask == nil {
		shapeMask = o.ShapeMask
	}
	a, err := sweep.Open[any](ctx, st, o.Key, sweep.Spec{ShapeMask: shapeMask})
	switch {
	case errors.Is(err, fs.ErrNotExist) && o.Storage != "" && !strings.HasPrefix(o.Storage, "zarr_"):
		return Result{}, fmt.Errorf("its storage is %q, and only pipefunc's Zarr storages can be read", o.Storage)
	case errors.Is(err, fs.ErrNotExist) && o.Name != "":
		return Result{}, fmt.Errorf("%s holds no sweep; pipefunc saves its memory storages only when a map ends", o.Key)
	case err != nil:
		return Result{}, err
	}
	result := Result{Spec: a.Spec(), missing: a.MaskLinear, cells: a.All}
	// pipefunc writes only in run folders. One of its sweeps may have been moved out, but has no named axes then.
	madeHere := result.Spec.Axes != nil || result.Spec.Packed || result.Spec.Codec == nil
	inRun := o.Axes != nil
	result.mayHaveFailed = !o.StopsOnError && (inRun || !madeHere)
	if result.Spec.Axes == nil && slices.Equal(o.ShapeMask, result.Spec.ShapeMask) {
		result.Spec.Axes = sweptAxes(o)
	}
	return result, nil
}

func sweptAxes(o pipefunc.Output) (axes []sweep.Axis) {
	for i, name := range o.Axes {
		if o.ShapeMask[i] {
			axes = append(axes, sweep.Axis{Name: name})
		}
	}
	return axes
}

func single(data []byte, present bool) Result {
	return Result{
		mayHaveFailed: present,
		missing:       func(context.Context) ([]bool, error) { return []bool{!present}, nil },
		cells: func(context.Context) iter.Seq2[sweep.Entry[any], error] {
			return func(yield func(sweep.Entry[any], error) bool) {
				entry := sweep.Entry[any]{Missing: !present, Values: make([]any, 1)}
				var err error
				if present {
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

// parent splits a location before its last element. dir keeps the spelling of
// text, and name is decoded as package location would.
func parent(text string) (dir, name string) {
	scheme, rest, isURL := strings.Cut(text, "://")
	if !isURL || len(scheme) < 2 || strings.ContainsAny(scheme, `/\`) {
		if absolute, err := filepath.Abs(text); err == nil {
			text = absolute
		}
		return filepath.Dir(text), filepath.Base(text)
	}
	kind, query := strings.ToLower(scheme), ""
	isWeb := kind == "http" || kind == "https"
	if i := strings.IndexAny(rest, "?#"); isWeb && i >= 0 {
		rest, query = rest[:i], rest[i:]
	}
	folder, name := path.Split(strings.TrimRight(rest, "/"))
	if folder == "" {
		return text, ""
	}
	if decoded, err := url.PathUnescape(name); err == nil && (isWeb || kind == "file") {
		name = decoded
	}
	return scheme + "://" + folder + query, name
}
