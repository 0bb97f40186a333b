package joining

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/gozarr/zarr/dataset/internal/matching"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/nodetree"
)

// meaning is what the attributes of a source say that its values are. Both maps are by the node's path.
type meaning struct {
	attrs   map[string]metadata.Doc
	systems map[string][]matching.System
}

// recordAttrs notes the attributes that are not the reference's, and keeps those that give the values their meaning.
func (j *joiner) recordAttrs(ctx context.Context, d *dataset) (err error) {
	// What lies above a node may place it elsewhere.
	mayDiffer := d == j.reference || d.around.Root != "" || j.reference.around.Root != ""
	for i, m := range d.tree {
		names := differingNames(m.Attrs, j.reference.tree[i].Attrs)
		j.noteDiffering(m.Rel, names)
		mayDiffer = mayDiffer || slices.ContainsFunc(names, func(name string) bool { return cf.RoleOf(name, m.Attrs) == cf.Defining })
	}
	if !mayDiffer {
		d.meaning = j.reference.meaning
		return nil
	}
	own := &meaning{map[string]metadata.Doc{}, map[string][]matching.System{}}
	for _, m := range d.tree {
		own.attrs[m.Rel] = maps.Clone(m.Attrs)
		maps.DeleteFunc(own.attrs[m.Rel], func(name string, _ any) bool { return cf.RoleOf(name, m.Attrs) != cf.Defining })
		if own.systems[m.Rel], err = d.around.SystemsOf(ctx, m.Node); err != nil {
			return err
		}
	}
	if reflect.DeepEqual(own, j.reference.meaning) {
		own = j.reference.meaning
	}
	d.meaning = own
	return nil
}

func differingNames(a, b metadata.Doc) (names []string) {
	for name, x := range a {
		if y, found := b[name]; !found || !reflect.DeepEqual(x, y) && !jsondoc.Equal(x, y) {
			names = append(names, name)
		}
	}
	for name := range b {
		if _, found := a[name]; !found {
			names = append(names, name)
		}
	}
	return names
}

func (j *joiner) noteDiffering(path string, names []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, name := range names {
		if j.differing[path] == nil {
			j.differing[path] = map[string]bool{}
		}
		j.differing[path][name] = true
	}
}

// compareMeanings holds each source against the first, as an append would. It
// also holds it against each earlier one that states an attribute which the first lacks.
func (j *joiner) compareMeanings() error {
	first := j.inputs[0]
	var stating []*input
	stated := map[[2]string]bool{}
	starts := map[string]int{}
	for _, in := range j.inputs {
		var found matching.Findings
		isNew := false
		for _, m := range j.reference.tree {
			if in.meaning != first.meaning {
				differences := j.differences(in, first, m.Rel, starts[m.Rel])
				found.Add(m.Rel, differences...)
				j.findings.Add(in.label(m.Rel), differences...)
			}
			for name := range in.meaning.attrs[m.Rel] {
				isNew = isNew || !stated[[2]string{m.Rel, name}]
				stated[[2]string{m.Rel, name}] = true
			}
		}
		if refusals, _ := found.Report(cf.Mislabelled); refusals != nil {
			return misfit(in, first, errors.Join(refusals...))
		}
		if err := j.compareWithEach(in, stating); err != nil {
			return err
		}
		if isNew && in != first {
			stating = append(stating, in)
		}
		j.advance(starts, in)
	}
	return nil
}

func (j *joiner) differences(source, target *input, path string, start int) []cf.Difference {
	given, kept := source.meaning, target.meaning
	return slices.Concat(
		cf.CompareAttrs(given.attrs[path], kept.attrs[path]),
		matching.CompareSystems(given.systems[path], kept.systems[path], cf.Seam{Dim: j.axis.Name, Start: start}))
}

func (j *joiner) compareWithEach(in *input, others []*input) error {
	for _, other := range others {
		var found matching.Findings
		for _, m := range j.reference.tree {
			found.Add(m.Rel, cf.CompareAttrs(in.meaning.attrs[m.Rel], other.meaning.attrs[m.Rel])...)
		}
		if refusals, _ := found.Report(cf.Mislabelled); refusals != nil {
			return misfit(in, other, errors.Join(refusals...))
		}
	}
	return nil
}

// advance moves each node's place along the axis past a source. A node without the axis goes by any array that has it.
func (j *joiner) advance(starts map[string]int, in *input) {
	lengths := map[string]int{}
	anyLength := 0
	for _, a := range j.arrays {
		if a.grows() {
			anyLength = a.in(in).length
			lengths[a.path] = anyLength
		}
	}
	for _, m := range j.reference.tree {
		length, grows := lengths[m.Rel]
		if !grows {
			length = anyLength
		}
		starts[m.Rel] += length
	}
}

// joinedAttrs returns the attributes of a node of the first source that the join keeps. a is nil for a group.
func (j *joiner) joinedAttrs(m nodetree.Member, a *array) metadata.Doc {
	attrs := maps.Clone(m.Attrs)
	if a != nil {
		attrs = maps.Clone(a.spec.Attrs)
		// Bounds go on inheriting these.
		for _, name := range append([]string{"units"}, cf.CalendarAttributes...) {
			if _, isOwn := m.Attrs[name]; !isOwn {
				delete(attrs, name)
			}
		}
	}
	var dropped, fromFirst []string
	for name := range j.differing[m.Rel] {
		_, firstHasIt := attrs[name]
		switch role := cf.RoleOf(name, m.Attrs); {
		case role == cf.Defining, role == cf.Encoded && a != nil:
		case role == cf.Describing && firstHasIt:
			fromFirst = append(fromFirst, name)
		default:
			dropped = append(dropped, name)
		}
	}
	for name := range attrs {
		if a != nil && a.isRecoded && cf.RoleOf(name, attrs) == cf.Summarizing {
			dropped = append(dropped, name)
		}
	}
	deleteAll(attrs, dropped)
	if dropped != nil {
		j.note(m.Rel, "attributes that are not true of all the sources are left out: %s", listNames(dropped))
	}
	if fromFirst != nil {
		j.note(m.Rel, "attributes that differ between the sources are those of %s: %s", j.inputs[0].Name, listNames(fromFirst))
	}
	return attrs
}

func listNames(names []string) string {
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}
