// Package pipefunc knows the names in a pipefunc run folder, and parses its
// run_info.json. It reads no store. Keys are relative to the run folder.
package pipefunc

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// The names in a run folder.
const (
	InfoName    = "run_info.json"
	OutputsName = "outputs"
	// PickleSuffix ends the name of a file that is one pickle.
	PickleSuffix = ".cloudpickle"
	// DefaultsKey holds a dict with the default of each parameter that has one.
	DefaultsKey = "defaults/defaults" + PickleSuffix
	// DictName is the one file of the dict storages: a dict from indices to results.
	DictName = "dict_array" + PickleSuffix
)

const (
	// InfoLimit bounds the bytes of run_info.json.
	InfoLimit = 64 << 20
	// Unknown is the extent of an axis that the run has not yet found out.
	Unknown = -1
	// FileArray is the id of the default storage, which has a file for each cell.
	FileArray = "file_array"
)

// Run is what run_info.json says.
type Run struct {
	// Outputs is sorted by name.
	Outputs []Output

	inputs   map[string]string
	shapes   map[string][]extent
	mapspecs map[string]mapspec // by output
}

// Output is a result of a run.
type Output struct {
	Name string
	// Key is the storage folder if the output is Mapped, and otherwise a pickle.
	Key    string
	Mapped bool
	// Storage is the id of the backend that wrote a mapped output.
	Storage string
	// ShapeMask and Axes have an entry for each axis of a mapped output's full shape.
	ShapeMask []bool
	Axes      []string
	// Shape and InternalShape are the extents that the mask marks true and false.
	// Each is [Unknown] unless the run gives it.
	Shape, InternalShape []int
	// StopsOnError is true if the run is known to store no snapshots of errors.
	StopsOnError bool
}

// InDict reports whether the output's folder holds only [DictName].
func (o Output) InDict() bool { return o.Storage == "dict" || o.Storage == "shared_memory_dict" }

// InZarr reports whether the output's folder is a Zarr group.
func (o Output) InZarr() bool { return strings.HasPrefix(o.Storage, "zarr_") }

// CellName returns the name of a cell's file in the storage [FileArray], given its linear index.
func CellName(cell int) string { return "__" + strconv.Itoa(cell) + "__.pickle" }

// ParseCellName is the inverse of [CellName].
func ParseCellName(name string) (cell int, ok bool) {
	cell, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(name, "__"), "__.pickle"))
	return cell, err == nil && cell >= 0 && name == CellName(cell)
}

// IsStorageFile reports whether a file's name is one that pipefunc's storages other than Zarr use.
func IsStorageFile(name string) bool {
	_, isCell := ParseCellName(name)
	return isCell || name == DictName
}

// RunFolder takes an absolute local path that may be RUN/outputs/NAME, as it is
// spelled or once its links are followed, and returns RUN and NAME.
func RunFolder(path string) (run, name string, ok bool) {
	path = filepath.Clean(path)
	if filepath.Base(filepath.Dir(path)) != OutputsName {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			path = target
		}
	}
	outputs := filepath.Dir(path)
	return filepath.Dir(outputs), filepath.Base(path), filepath.Base(outputs) == OutputsName
}

// extent is the length of an axis, which pipefunc gives as "?" until it knows.
type extent int

func (e *extent) UnmarshalJSON(text []byte) error {
	if string(text) == `"?"` {
		*e = Unknown
		return nil
	}
	n, err := strconv.Atoi(string(text))
	if err != nil || n < 0 || n > math.MaxInt32 {
		return fmt.Errorf("%.40q is not the length of an axis, from 0 to %d", text, math.MaxInt32)
	}
	*e = extent(n)
	return nil
}

// Parse reads run_info.json.
func Parse(data []byte) (*Run, error) {
	run, err := parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", InfoName, err)
	}
	return run, nil
}

func parse(data []byte) (*Run, error) {
	var info struct {
		Names      []string            `json:"all_output_names"`
		Shapes     map[string][]extent `json:"shapes"`
		Resolved   map[string][]extent `json:"resolved_shapes"`
		ShapeMasks map[string][]bool   `json:"shape_masks"`
		Mapspecs   []string            `json:"mapspecs_as_strings"`
		Inputs     map[string]string   `json:"input_paths"`
		Storage    any                 `json:"storage"`
		OnError    string              `json:"error_handling"`
	}
	if err := json.Unmarshal(data, &info); err != nil {
		return nil, err
	}
	r := &Run{inputs: info.Inputs, shapes: info.Resolved, mapspecs: map[string]mapspec{}}
	if r.shapes == nil {
		r.shapes = info.Shapes
	}
	for _, text := range info.Mapspecs {
		m, err := parseMapspec(text)
		if err != nil {
			return nil, err
		}
		for _, output := range m.outputs {
			r.mapspecs[output.name] = m
		}
	}
	storages := storagesOf(info.Storage)
	for _, name := range slices.Sorted(slices.Values(info.Names)) {
		if name == "" || name == "." || name == ".." || strings.ContainsAny(name, "/\\\x00") {
			return nil, fmt.Errorf("%q cannot be the name of an output", name)
		}
		o := Output{Name: name, Key: OutputsName + "/" + name, StopsOnError: info.OnError == "raise"}
		// A function without a mapped input stores its whole result as one pickle.
		if m := r.mapspecs[name]; m.inputs == nil {
			o.Key += PickleSuffix
		} else {
			o.Mapped = true
			o.Storage = cmp.Or(storages[name], storages[""])
			o.ShapeMask = info.ShapeMasks[name]
			o.Axes = m.outputs[0].axes
		}
		if len(o.Axes) != len(o.ShapeMask) {
			return nil, fmt.Errorf("output %q has the axes %q, but the shape mask %v", name, o.Axes, o.ShapeMask)
		}
		for axis, n := range r.shape(name, len(o.Axes)) {
			if o.ShapeMask[axis] {
				o.Shape = append(o.Shape, n)
			} else {
				o.InternalShape = append(o.InternalShape, n)
			}
		}
		r.Outputs = append(r.Outputs, o)
	}
	return r, nil
}

// shape returns the full shape of an array that has the given rank.
func (r *Run) shape(name string, rank int) []int {
	shape := slices.Repeat([]int{Unknown}, rank)
	if len(r.shapes[name]) == rank {
		for axis, n := range r.shapes[name] {
			shape[axis] = int(n)
		}
	}
	return shape
}

// storagesOf reads an id, or ids by output with "" for the default. The outputs
// of one function share a key, as in "p,q".
func storagesOf(storage any) map[string]string {
	byNames, ok := storage.(map[string]any)
	if !ok {
		byNames = map[string]any{"": storage}
	}
	ids := map[string]string{}
	for names, id := range byNames {
		for name := range strings.SplitSeq(names, ",") {
			ids[name], _ = id.(string)
		}
	}
	return ids
}

// Output finds an output by its name.
func (r *Run) Output(name string) (Output, bool) {
	i, ok := slices.BinarySearchFunc(r.Outputs, name, func(o Output, name string) int { return strings.Compare(o.Name, name) })
	if !ok {
		return Output{}, false
	}
	return r.Outputs[i], true
}
