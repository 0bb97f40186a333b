// Package pipefunc reads what a pipefunc run folder says about its outputs.
//
// It imports only stores and their helpers.
package pipefunc

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/store"
)

const (
	infoName  = "run_info.json"
	infoLimit = 64 << 20

	// PickleSuffix ends the name of a file that is one pickle.
	PickleSuffix = ".cloudpickle"
)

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
	// StopsOnError is true if the run is known to store no snapshots of errors.
	StopsOnError bool
}

// IsStorageFile reports whether a file's name is one that pipefunc's storages other than Zarr use.
func IsStorageFile(name string) bool {
	isCell, _ := path.Match("__[0-9]*__.pickle", name) // the pattern is well formed
	return isCell || name == "dict_array"+PickleSuffix
}

// Outputs lists the outputs of the run in the folder dir by name. The error
// wraps fs.ErrNotExist if that is no run folder.
func Outputs(ctx context.Context, st store.Store, dir string) ([]Output, error) {
	data, err := objects.Read(ctx, st, keypath.Join(dir, infoName), infoLimit)
	if err != nil {
		return nil, err
	}
	outputs, err := parseInfo(data, keypath.Join(dir, "outputs"))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", infoName, err)
	}
	return outputs, nil
}

func parseInfo(data []byte, dir string) ([]Output, error) {
	var info struct {
		Names      []string          `json:"all_output_names"`
		ShapeMasks map[string][]bool `json:"shape_masks"`
		Mapspecs   []string          `json:"mapspecs_as_strings"`
		Storage    any               `json:"storage"`
		OnError    string            `json:"error_handling"`
	}
	if err := json.Unmarshal(data, &info); err != nil {
		return nil, err
	}
	axes := map[string][]string{}
	for _, mapspec := range info.Mapspecs {
		found, err := outputAxes(mapspec)
		if err != nil {
			return nil, err
		}
		maps.Copy(axes, found)
	}
	var outputs []Output
	for _, name := range slices.Sorted(slices.Values(info.Names)) {
		if strings.Contains(name, "/") || store.CheckKey(name) != nil {
			return nil, fmt.Errorf("%q cannot be the name of an output", name)
		}
		o := Output{Name: name, Key: keypath.Join(dir, name), StopsOnError: info.OnError == "raise"}
		// A function without a mapped input stores its whole result as one pickle.
		if axes[name] != nil {
			o.Mapped = true
			o.Storage = storageOf(info.Storage, name)
			o.ShapeMask = info.ShapeMasks[name]
			o.Axes = axes[name]
		} else {
			o.Key += PickleSuffix
		}
		if len(o.Axes) != len(o.ShapeMask) {
			return nil, fmt.Errorf("output %q has the axes %q, but the shape mask %v", name, o.Axes, o.ShapeMask)
		}
		outputs = append(outputs, o)
	}
	return outputs, nil
}

// storageOf reads an id, or ids by output. The outputs of one function share a key, as in "p,q".
func storageOf(storage any, name string) string {
	if byName, ok := storage.(map[string]any); ok {
		storage = byName[""]
		for names, id := range byName {
			if slices.Contains(strings.Split(names, ","), name) {
				storage = id
			}
		}
	}
	id, _ := storage.(string)
	return id
}
