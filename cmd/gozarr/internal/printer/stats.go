package printer

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"math/big"
	"strings"
	"text/tabwriter"

	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/internal/variables"
	"github.com/gozarr/zarr/nd"
)

// Stats writes a line for each variable, for people. Floats have 8 digits, and dates are ISO text.
func Stats(w io.Writer, all []*variables.Statistics) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "variable\tcount\tmissing\tmin\tmax\tmean\tstd\tunits")
	for _, s := range all {
		figures, units := [4]string{"-", "-", "-", "-"}, s.Variable.Units()
		if s.Count > 0 {
			figures = figuresOf(s, display.Rounded)
			if asDates(s, &figures) {
				units, _, _ = strings.Cut(units, " since ") // they are now those of the deviation alone
			}
		}
		name := cmp.Or(s.Variable.Path, s.Variable.Name(), "/")
		fmt.Fprintf(table, "%s\t%d\t%d\t%s\t%s\n", display.Text(name), s.Count, s.Missing, strings.Join(figures[:], "\t"), display.Text(cmp.Or(units, "-")))
	}
	return table.Flush()
}

// StatsJSON writes an object in strict JSON, with a line for each variable.
func StatsJSON(w io.Writer, all []*variables.Statistics) error {
	quote := display.FormatterOf(nd.String, display.InJSON)
	lines := make([]string, len(all))
	for i, s := range all {
		figures := [4]string{"null", "null", "null", "null"}
		if s.Count > 0 {
			figures = figuresOf(s, display.InJSON)
		}
		lines[i] = fmt.Sprintf(`  %s: {"count": %d, "missing": %d, "min": %s, "max": %s, "mean": %s, "std": %s}`,
			quote(nil, []byte(s.Variable.Path)), s.Count, s.Missing, figures[0], figures[1], figures[2], figures[3])
	}
	_, err := fmt.Fprintf(w, "{\n%s\n}\n", strings.Join(lines, ",\n"))
	return err
}

// figuresOf formats the least, the greatest, the mean and the deviation of some values.
func figuresOf(s *variables.Statistics, style display.Style) [4]string {
	traits := s.Variable.Encoding.Traits()
	float := func(x float64) string { return string(display.AppendFloat(nil, x, 64, style)) }
	extreme := func(exact *big.Float) string {
		x, _ := exact.Float64()
		switch {
		case traits.Packed:
		case traits.Type.Kind() != nd.KindFloat:
			return exact.Text('f', 0)
		case traits.Type.Size() < 8 && style == display.Rounded:
			return string(display.AppendFloat(nil, x, 32, style))
		}
		return float(x)
	}
	return [4]string{extreme(s.Min), extreme(s.Max), float(s.Mean()), float(s.Std())}
}

// asDates replaces the first three figures by their dates, if the values are dates and all three are in the calendar.
func asDates(s *variables.Statistics, figures *[4]string) bool {
	mean := s.Mean()
	if math.IsNaN(mean) {
		return false
	}
	var texts []string
	for _, exact := range []*big.Float{s.Min, s.Max, big.NewFloat(mean)} {
		text, ok := dateOf(s.Variable, exact)
		if !ok {
			return false
		}
		texts = append(texts, text)
	}
	copy(figures[:], texts)
	return true
}

func dateOf(v *variables.Variable, exact *big.Float) (string, bool) {
	x, _ := exact.Float64()
	if t := v.Node.Array.DType; t.Kind() == nd.KindDatetime {
		count, _ := exact.Int64()
		if !exact.IsInt() {
			count = int64(math.Round(x))
		}
		return display.Value(t, binary.LittleEndian.AppendUint64(nil, uint64(count))), true
	}
	dates, err := v.Encoding.Dates()
	if err != nil {
		return "", false
	}
	// An integer of nanoseconds has more digits than x.
	if count, accuracy := exact.Int64(); accuracy == big.Exact && v.Encoding.Traits().IsWide() {
		found, err := dates.Append(nil, binary.LittleEndian.AppendUint64(nil, uint64(count)))
		if err == nil && found[0].String() != "" {
			return found[0].String(), true
		}
	}
	return dates.Format(x)
}
