package matching

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/cf"
)

// Findings collects differences, each once with all the nodes that have it.
type Findings struct {
	order []cf.Difference
	nodes map[cf.Difference][]string
}

// Add notes some differences of the node at a path.
func (f *Findings) Add(path string, differences ...cf.Difference) {
	if f.nodes == nil {
		f.nodes = map[cf.Difference][]string{}
	}
	for _, d := range differences {
		nodes := f.nodes[d]
		if nodes == nil {
			f.order = append(f.order, d)
		}
		if nodes == nil || nodes[len(nodes)-1] != path {
			f.nodes[d] = append(nodes, path)
		}
	}
}

// Report returns an error for each difference of at least the given weight, and a sentence for each other.
func (f *Findings) Report(refused cf.Weight) (refusals []error, warnings []string) {
	const mostNamed = 5
	for _, d := range f.order {
		nodes := f.nodes[d]
		if nodes[0] == "" {
			nodes = nil // the root speaks for its members
		}
		where := strings.Join(nodes[:min(len(nodes), mostNamed)], ", ")
		if len(nodes) > mostNamed {
			where += fmt.Sprintf(" and %d more", len(nodes)-mostNamed)
		}
		if d.Weight >= refused {
			refusals = append(refusals, errs.In(where, job.Mismatchf("%s", d.Text)))
		} else {
			warnings = append(warnings, errs.In(where, errors.New(d.Text)).Error())
		}
	}
	return refusals, warnings
}
