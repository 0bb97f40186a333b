package ome

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/metadata"
)

const systemsKey = "coordinateSystems"

// A placement maps x to x*scale + translation.
type placement struct{ scale, translation []float64 }

func identity(rank int) placement {
	return placement{slices.Repeat([]float64{1}, rank), make([]float64, rank)}
}

func (p placement) multiply(factors []float64) {
	for i, factor := range factors {
		p.scale[i] *= factor
		p.translation[i] *= factor
	}
}

func (p placement) add(offsets []float64) {
	for i, offset := range offsets {
		p.translation[i] += offset
	}
}

// apply follows p with a list of transformations, which may be nil. what says whose they are.
func (p placement) apply(steps any, what string) error {
	list, ok := steps.([]any)
	if !ok && steps != nil {
		list = []any{steps}
	}
	for _, item := range list {
		step, _ := item.(metadata.Doc)
		if err := p.applyStep(step, what); err != nil {
			return err
		}
	}
	return nil
}

func (p placement) applyStep(step metadata.Doc, what string) error {
	kind := textOf(step["type"])
	switch kind {
	case "":
		return invalidf("%s has a transformation without a type", what)
	case "identity":
		return nil
	case "sequence":
		return p.apply(step["transformations"], what)
	case "scale", "translation":
	default:
		return fmt.Errorf("%w: %s is placed by a transformation of type %.40q, which is no scale or translation", errors.ErrUnsupported, what, kind)
	}
	if step[kind] == nil && step["path"] != nil {
		return fmt.Errorf("%w: the %s of %s is stored apart, at %s", errors.ErrUnsupported, kind, what, jsondoc.Brief(step["path"]))
	}
	numbers, ok := numbersOf(step[kind], len(p.scale))
	switch {
	case !ok:
		return invalidf("%s has the %s %s, and needs a number for each of %d axes", what, kind, jsondoc.Brief(step[kind]), len(p.scale))
	case kind == "scale":
		p.multiply(numbers)
	default:
		p.add(numbers)
	}
	return nil
}

// systemName returns the name in the input or the output of a transformation. Drafts of 0.6 have it bare.
func systemName(end any) string {
	if object, ok := end.(metadata.Doc); ok {
		end = object["name"]
	}
	return textOf(end)
}

// outputOf returns the name of the coordinate system in which a level lies, or "".
func outputOf(dataset metadata.Doc) string {
	steps := jsondoc.Objects(dataset[transformsKey])
	if len(steps) == 0 {
		return ""
	}
	return systemName(steps[len(steps)-1]["output"])
}

// intrinsicName returns the name of the coordinate system in which the first level lies, or "".
func intrinsicName(multiscale metadata.Doc) string {
	datasets, _ := multiscale["datasets"].([]any)
	if len(datasets) == 0 {
		return ""
	}
	first, _ := datasets[0].(metadata.Doc)
	return outputOf(first)
}

// intrinsicSystem returns the coordinate system in which the levels lie, or nil. An only one need not be named.
func intrinsicSystem(multiscale metadata.Doc) metadata.Doc {
	name, systems := intrinsicName(multiscale), jsondoc.Objects(multiscale[systemsKey])
	for _, system := range systems {
		if textOf(system["name"]) == name || name == "" && len(systems) == 1 {
			return system
		}
	}
	return nil
}

// furtherTransformations names those of a 0.6 image that link its own coordinate system to others.
// Unlike an earlier image's they are alternatives, and no part of the levels' places.
func furtherTransformations(multiscale metadata.Doc) (names []string) {
	for _, step := range jsondoc.Objects(multiscale[transformsKey]) {
		names = append(names, fmt.Sprintf("the transformation of type %.40q from the coordinate system %.40q to %.40q",
			textOf(step["type"]), systemName(step["input"]), systemName(step["output"])))
	}
	return names
}
