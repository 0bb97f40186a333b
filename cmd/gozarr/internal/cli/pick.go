package cli

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/cmd/gozarr/internal/layout"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/internal/format/subset"
	"github.com/gozarr/zarr/internal/variables"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// pickFlags say which part of a dataset a command works on.
type pickFlags struct {
	selection nd.Selection
	// Each of these has one list, joined by commas, for each time that its flag was given.
	where, vars, drop []string
	// inJoin, unless nil, has the paths of the nodes of a join that has already left some out.
	inJoin map[string]bool
}

func (p *pickFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	addFlag(cmd, &p.selection, "select", "SEL", "only these positions: time=0:24,lat=5, or for one array also 3:17:2,-1,...", nd.ParseSelection)
	flags.StringArrayVar(&p.where, "where", nil, "only where coordinates meet `CONDITIONS`: time=2020-01..2020-06,lat=35..60,station=Halifax")
	flags.StringArrayVar(&p.vars, "vars", nil, "only the variables with these `NAMES`, and their coordinates, bounds and grid mapping; '\"a,b\"' is one name")
	flags.StringArrayVar(&p.drop, "drop", nil, "all but the variables with these `NAMES`, written as for --vars")
	for _, name := range []string{"select", "where", "vars", "drop"} {
		offer(cmd, name)
	}
}

// check refuses what is wrong whatever the source.
func (p *pickFlags) check() error {
	for _, conditions := range p.where {
		if _, err := subset.ParseWhere(conditions); err != nil {
			return usagef("--where: %w", err)
		}
	}
	if slices.Contains(splitNames(slices.Concat(p.vars, p.drop)), "") {
		return usagef("--vars and --drop take names joined by commas, and one is empty")
	}
	return nil
}

// splitNames splits lists at their commas. One that is a JSON string is a single name, whatever it holds.
func splitNames(lists []string) (names []string) {
	for _, list := range lists {
		var quoted string
		if strings.HasPrefix(list, `"`) && json.Unmarshal([]byte(list), &quoted) == nil {
			names = append(names, quoted)
			continue
		}
		for name := range strings.SplitSeq(list, ",") {
			names = append(names, strings.TrimSpace(name))
		}
	}
	return names
}

func (p *pickFlags) options() []dataset.Option {
	opts := []dataset.Option{dataset.Select(p.selection), dataset.Vars(p.names(p.vars)...), dataset.Drop(p.names(p.drop)...)}
	for _, conditions := range p.where {
		opts = append(opts, dataset.Where(conditions))
	}
	return opts
}

func (p *pickFlags) request() subset.Request {
	return subset.Request{Select: p.selection, Where: p.where, Vars: p.names(p.vars), Drop: p.names(p.drop)}
}

// open returns the part of a node that the flags pick, and passes on the warnings about it.
func (p *pickFlags) open(cmd *cobra.Command, node zarr.Node) (*variables.Dataset, error) {
	whole, err := variables.OpenFor(cmd.Context(), handleOf(node), p.request())
	if err != nil {
		return nil, err
	}
	part, err := whole.Pick(cmd.Context(), p.request())
	if err != nil {
		return nil, err
	}
	for _, warning := range part.Warnings {
		notef(cmd, "warning: %s", warning)
	}
	return part, nil
}

// asked returns the variables that the flags ask about, and the part of the node in which they lie.
// Unless variables are named, it warns of those that a file of another format has and Zarr cannot express.
func (p *pickFlags) asked(cmd *cobra.Command, node zarr.Node) ([]*variables.Variable, *variables.Dataset, error) {
	part, err := p.open(cmd, node)
	if err != nil {
		return nil, nil, err
	}
	if _, isGroup := node.(*zarr.Group); isGroup && p.vars == nil {
		err = warnOfOmissions(cmd, node, true)
	}
	return part.Asked(splitNames(p.vars)), part, err
}

// rankedArrays returns the arrays of the subset if a layout goes by their ranks, which
// picking may lower. It returns nil if the source's own arrays will do.
func (p *pickFlags) rankedArrays(ctx context.Context, source zarr.Node, l *layoutFlags) (specs []zarr.Spec, err error) {
	goesByRank := func(e layout.Extents) bool { return len(e.Values) > 0 && e.Names == nil }
	if (subset.Request{Select: p.selection, Where: p.where}).IsZero() || !goesByRank(l.chunks) && !goesByRank(l.shards) {
		return nil, nil
	}
	quiet := dataset.Warn(func(string) {}) // the copy itself gives them
	plan, err := dataset.PlanCopy(ctx, store.Memory(), "", source, append(p.options(), quiet)...)
	if err != nil {
		return nil, err
	}
	for _, a := range plan.Arrays {
		specs = append(specs, a.Target)
	}
	return specs, nil
}
