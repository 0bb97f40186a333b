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

	result Result
	mask   []bool
}

// Status reads the mask.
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
	s.Done = s.Cells - s.Missing
	return s, err
}

// Text returns the counts and, for one or two axes, a picture that fits the given columns.
func (s Status) Text(columns int) string {
	var b strings.Builder
	if s.Output != "" {
		fmt.Fprintf(&b, "%s: ", display.Text(s.Output))
	}
	fmt.Fprintf(&b, "%d of %d cells done, %d missing", s.Done, s.Cells, s.Missing)
	if len(s.Shape) > 0 {
		fmt.Fprintf(&b, ", over %s", s.result.axesText())
	}
	b.WriteByte('\n')
	if s.Cells > 0 && (len(s.Shape) == 1 || len(s.Shape) == 2) {
		s.draw(&b, columns)
	}
	return b.String()
}

// draw shows done cells as # and missing ones as a dot. Where a character must
// stand for several cells, + says that they are of both kinds.
func (s Status) draw(b *strings.Builder, columns int) {
	const fewestColumns = 10
	width := s.Shape[len(s.Shape)-1]
	height, indent := s.Cells/width, 0
	if len(s.Shape) == 2 {
		indent = s.result.labelWidth(0) + 2
	}
	across := (width-1)/max(columns-indent-2, fewestColumns) + 1
	down := (height-1)/maxPictureRows + 1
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
		fmt.Fprintf(b, "  Each mark is %d x %d cells: # done, + partly done, . missing\n", down, across)
	}
}
