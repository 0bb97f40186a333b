package strided

// Run is a run of an element's bytes that holds no padding.
type Run struct{ Offset, Len int }

// RunsOf returns the runs of an nd.DType, in the order in which they are
// stored. Package nd sets it, so that it need not export them.
var RunsOf func(dtype any) []Run

// AppendRun adds a run, joined to the last one where they touch.
func AppendRun(runs []Run, offset, n int) []Run {
	if last := len(runs) - 1; last >= 0 && runs[last].Offset+runs[last].Len == offset {
		runs[last].Len += n
		return runs
	}
	return append(runs, Run{offset, n})
}

// Spans pairs the runs of two layouts of one element. It consumes both lists.
func Spans(dst, src []Run) []Span {
	var spans []Span
	for len(dst) > 0 && len(src) > 0 {
		n := min(dst[0].Len, src[0].Len)
		spans = append(spans, Span{dst[0].Offset, src[0].Offset, n})
		dst, src = advance(dst, n), advance(src, n)
	}
	return spans
}

func advance(runs []Run, n int) []Run {
	if runs[0].Len == n {
		return runs[1:]
	}
	runs[0] = Run{runs[0].Offset + n, runs[0].Len - n}
	return runs
}
