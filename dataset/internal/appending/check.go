package appending

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/dataset/internal/matching"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/internal/virtual"
	"github.com/gozarr/zarr/store"
)

// checker holds what is needed only to decide whether an append is sound.
type checker struct {
	*appendJob
	from, to *matching.Surroundings
	// axes has the first growing array of each group, by the group's path in the target's store.
	axes         map[string]*pairing
	firstGrowing *pairing
	// hasCoordinate says that one has placed the steps of some group.
	hasCoordinate bool
	// indexes has the paths of the region indexes that stay true, and indexPairs those that are renewed for that.
	indexes    []string
	indexPairs []*pairing
	matching.Findings
}

func newChecker(j *appendJob) *checker { return &checker{appendJob: j, axes: map[string]*pairing{}} }

// check pairs the arrays and finds every reason why the append would not be sound.
// If there is none, it names what the append cannot keep.
func (j *appendJob) check(ctx context.Context) error {
	c := newChecker(j)
	steps := []func(context.Context) error{
		c.lookAround, c.pair, c.checkAxis, c.renewIndexes, c.makeRecord,
		c.askConventions, c.checkLinks, c.nameSideFiles, c.compareAttrs, c.checkAlignment, c.checkDroppedNaNs, c.planReferences,
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	// An append that has begun, perhaps under an earlier release, is finished unless its values would be misread.
	refused := cf.Mislabelled
	if j.isRerun() {
		refused = cf.Misread
	}
	refusals, warnings := c.Report(refused)
	if err := errors.Join(refusals...); err != nil {
		return err
	}
	inherited, err := c.pairInherited(ctx)
	if err != nil {
		return err
	}
	c.allowRounding(inherited)
	j.pairs = append(j.pairs, c.indexPairs...)
	compared := slices.Concat(j.pairs, inherited)
	if err := checkValues(ctx, j.Settings, compared); err != nil {
		return err
	}
	repeated, err := c.checkRepeat(ctx)
	if err != nil {
		return err
	}
	omitted := convention.New(nil)
	if err := virtual.NameOmissions(ctx, j.source.tree[0].Store, j.source.tree[0].Path, true, omitted.Notef); err != nil {
		return err
	}
	for _, warning := range slices.Concat(j.source.warnings, warnings, repeated, omitted.Warnings(), roundingErrors(compared)) {
		j.Warn(warning)
	}
	j.reportReferences()
	return nil
}

// lookAround loads the groups of both sides. For an array that is appended on its own, that is its parent.
func (c *checker) lookAround(ctx context.Context) error {
	c.from = matching.NewSurroundings(c.source.tree[0].Store, c.source.tree[0].Path)
	c.to = matching.NewSurroundings(c.store, c.root)
	var groups []string
	for _, m := range c.source.tree {
		c.from.Nodes[m.Path] = m.Node
		if m.Array == nil {
			groups = append(groups, keypath.Join(c.root, m.Rel))
		}
	}
	opened := make([]*handle.Node, len(groups))
	err := sched.Each(ctx, store.TraitsOf(c.store).Reads, len(groups), func(i int) (err error) {
		opened[i], err = c.to.Open(ctx, groups[i])
		return err
	})
	for i, group := range groups {
		c.to.Nodes[group] = opened[i]
	}
	for _, target := range c.targets {
		c.to.Nodes[target.Path] = target
	}
	if err != nil || groups != nil {
		return err
	}
	_, fromErr := c.from.At(ctx, matching.ParentOf(c.from.Root))
	_, toErr := c.to.At(ctx, matching.ParentOf(c.root))
	return errors.Join(fromErr, toErr)
}

// pair finds each array's namesake, and how its values get there.
func (c *checker) pair(ctx context.Context) error {
	c.leaveOutIndexes()
	problems := c.checkMembers()
	if err := errors.Join(c.from.InheritUnits(ctx, c.sources), c.to.InheritUnits(ctx, c.targets)); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(c.sources)) {
		target, found := c.targets[name]
		if !found {
			continue
		}
		source := c.sources[name]
		from, to := c.from.EncodingOf(source), c.to.EncodingOf(target)
		if c.isRerun() && !from.SameRange(to) {
			c.Add(name, cf.Difference{Text: "the valid ranges differ, and an append that had begun is not checked against them"})
		}
		if c.isRerun() {
			from, to = from.WithoutRange(), to.WithoutRange()
		}
		p, err := newPairing(name, matching.Variable{Node: target, Encoding: to}, matching.Variable{Node: source, Encoding: from}, c.source.origins[source.Path], c.axis)
		problems = append(problems, errs.In(name, err))
		if err == nil {
			c.pairs = append(c.pairs, p)
		}
	}
	c.allowRounding(c.pairs)
	return errors.Join(problems...)
}

func (c *checker) makeRecord(context.Context) error {
	c.record = newRecord(c.source.fingerprint, c.axis.Name, slices.Concat(c.pairs, c.indexPairs))
	return nil
}

// askConventions finds what else must change with the lengths, and what keeps them from changing.
func (c *checker) askConventions(ctx context.Context) (err error) {
	lengths := maps.Clone(c.record.Lengths)
	for _, index := range c.indexes {
		lengths[index] = c.record.Lengths[index] // it counts as growing even if its rows stay
	}
	if c.growth, err = job.PlanGrowth(ctx, c.targetTree, lengths, c.axis.Name); err != nil {
		return err
	}
	for _, warning := range c.growth.Warnings {
		c.Add("", cf.Difference{Text: warning})
	}
	if c.growth.Refusal != nil {
		c.Add("", cf.Difference{Weight: cf.Mislabelled, Text: c.growth.Refusal.Error()})
	}
	return nil
}

// checkLinks finds the arrays that would grow in another dataset.
func (c *checker) checkLinks(ctx context.Context) error {
	for _, p := range slices.Concat(c.pairs, c.indexPairs) {
		if p.axis < 0 {
			continue
		}
		if err := hierarchy.CheckNotBorrowed(ctx, c.store, p.target.Path); err != nil {
			c.Add("", cf.Difference{Weight: cf.Mislabelled, Text: err.Error()})
		}
	}
	return nil
}

// nameSideFiles names those of the source that the target lacks, or has with other bytes.
func (c *checker) nameSideFiles(ctx context.Context) error {
	listed := map[string]*blocks.Inventory{}
	for name, n := range c.sources {
		listed[name] = c.source.origins[n.Path].survey.Stored
	}
	source, target := c.source.tree[0].Node, c.targetTree[0].Node
	files, err := c.source.sideFiles(ctx, listed)
	if err != nil {
		return err
	}
	dropped := make([]string, len(files))
	err = c.EachFile(ctx, len(files), func(i int) error {
		rel := keypath.Relative(source.Path, files[i].Key)
		// One that cannot be compared is not known to be kept.
		if same, _, err := job.CompareFiles(ctx, source, target, rel); !same || err != nil {
			dropped[i] = rel
		}
		return ctx.Err()
	})
	if dropped = slices.DeleteFunc(dropped, func(rel string) bool { return rel == "" }); len(dropped) > 0 {
		c.Add("", cf.Difference{Text: convention.ListPaths(dropped) + ": the target lacks this, or has another version; an append takes no side files"})
	}
	return err
}

// checkMembers returns a problem for each array that one side lacks and needs.
func (j *appendJob) checkMembers() (problems []error) {
	used, whole := map[string]bool{}, j.source.whole.Arrays()
	for _, name := range slices.Sorted(maps.Keys(j.sources)) {
		if _, found := j.targets[name]; !found {
			problems = append(problems, job.Mismatchf("the target has no array %q", name))
		}
		for _, dim := range j.sources[name].Array.Dims {
			used[dim] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(j.targets)) {
		target := j.targets[name]
		switch _, found := j.sources[name]; {
		case found:
		case j.axis.Numbered && j.source.leavesOut(name) && whole[name] != nil:
			// Without names, only the user can tell that an array is not meant to grow.
		case j.axis.In(target.Array) >= 0:
			problems = append(problems, job.Mismatchf("the source has no array %q, which would fall behind along %q", name, j.axis.Name))
		case used[path.Base(name)] && matching.IsCoordinate(target, path.Base(name)):
			problems = append(problems, job.Mismatchf("the source has no coordinate %q to compare with the target's", name))
		}
	}
	return problems
}
