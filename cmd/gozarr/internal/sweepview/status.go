package sweepview

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/format/display"
)

// maxPictureRows keeps a picture on one screen.
const maxPictureRows = 40

// Status says how far a sweep has come.
type Status struct {
	Output        string   `json:"output,omitempty"`
	Shape         []int    `json:"shape"`
	InternalShape []int    `json:"internal_shape"`
	Axes          []string `json:"axes,omitempty"`
	Cells         int      `json:"cells"`
	Done          int      `json:"done"`
	Missing       int      `json:"missing"`
	// Failed cells hold an error of pipefunc, and do not count as done.
	Failed int `json:"failed,omitempty"`
	// Failures are among the missing cells. [Status.AddFailures] sets them.
	Failures []Failure `json:"failures,omitempty"`

	result Result
	mask   []bool
	failed map[int]bool
}

// Status reads the mask, and also the values if pipefunc may have stored errors among them.
func (r Result) Status(ctx context.Context) (Status, error) {
	mask, err := r.missing(ctx)
	s := Status{
		Output: r.Name, Shape: append([]int{}, r.Spec.Shape...), InternalShape: append([]int{}, r.Spec.InternalShape...),
		Cells: len(mask), result: r, mask: mask,
	}
	for _, axis := range r.Spec.Axes {
		s.Axes = append(s.Axes, axis.Name)
	}
	for _, missing := range mask {
		if missing {
			s.Missing++
		}
	}
	if err == nil && r.mayHaveFailed && s.Missing < s.Cells {
		s.failed, err = r.failedCells(ctx, mask)
	}
	s.Failed = len(s.failed)
	s.Done = s.Cells - s.Missing - s.Failed
	return s, err
}

// failedCells returns the linear indices of the failed cells. It leaves out those
// that have ended since the mask was read.
func (r Result) failedCells(ctx context.Context, missing []bool) (map[int]bool, error) {
	failed := map[int]bool{}
	for entry, err := range r.cells(ctx) {
		if err != nil && entry.Err == nil {
			return nil, err
		}
		if hasFailed(entry) && !missing[entry.Linear] {
			failed[entry.Linear] = true
		}
	}
	return failed, nil
}

// Text returns the counts and, for one or two axes, a picture that fits the given columns, and then any Failures.
func (s Status) Text(columns int) string {
	var b strings.Builder
	if s.Output != "" {
		fmt.Fprintf(&b, "%s: ", display.Text(s.Output))
	}
	fmt.Fprintf(&b, "%d of %d cells done, %d missing", s.Done, s.Cells, s.Missing)
	if s.Failed > 0 {
		fmt.Fprintf(&b, ", %d failed", s.Failed)
	}
	if len(s.Shape) > 0 {
		fmt.Fprintf(&b, ", over %s", s.result.axesText())
	}
	b.WriteByte('\n')
	if s.Cells > 0 && (len(s.Shape) == 1 || len(s.Shape) == 2) {
		s.draw(&b, columns)
	}
	s.listFailures(&b)
	return b.String()
}

// draw shows done cells as #, missing ones as a dot and failed ones as x. Where a
// character must stand for several cells, + says that they are done and missing.
func (s Status) draw(b *strings.Builder, columns int) {
	const fewestColumns = 10
	width := s.Shape[len(s.Shape)-1]
	height, indent := s.Cells/width, 0
	if len(s.Shape) == 2 {
		indent = s.result.labelWidth(0) + 2
	}
	across := (width-1)/max(columns-indent-2, fewestColumns) + 1
	down := (height-1)/maxPictureRows + 1
	failedMarks := map[[2]int]bool{}
	for cell := range s.failed {
		failedMarks[[2]int{cell / width / down, cell % width / across}] = true
	}
	for top := 0; top < height; top += down {
		b.WriteString("  ")
		if indent > 0 {
			fmt.Fprintf(b, "%-*s", indent, s.result.label(0, top))
		}
		for left := 0; left < width; left += across {
			var anyDone, anyMissing bool
			for row := top; row < min(top+down, height); row++ {
				cells := s.mask[row*width:][left:min(left+across, width)]
				anyDone, anyMissing = anyDone || slices.Contains(cells, false), anyMissing || slices.Contains(cells, true)
			}
			switch {
			case failedMarks[[2]int{top / down, left / across}]:
				b.WriteByte('x')
			case !anyMissing:
				b.WriteByte('#')
			case anyDone:
				b.WriteByte('+')
			default:
				b.WriteByte('.')
			}
		}
		b.WriteByte('\n')
	}
	if across > 1 || down > 1 {
		fmt.Fprintf(b, "  Each mark is %d x %d cells: # done, + partly done, . missing, x has a failure\n", down, across)
	}
}
