package strided

// elementType is what Spans needs of nd.DType. Package nd imports this one, so
// the type is described here and not named.
type elementType[T, F any] interface {
	comparable
	Size() int
	Packed() T
	Elem() (T, []int)
	Fields() []F
}

// field describes nd.Field in the same way.
type field[T any] = struct {
	Name   string
	Type   T
	Offset int
}

// Spans returns the bytes to copy between two layouts of one element, which
// differ at most in their padding. No span includes padding.
func Spans[T elementType[T, F], F ~field[T]](dst, src T) []Span {
	return appendSpans(nil, dst, src, 0, 0)
}

func appendSpans[T elementType[T, F], F ~field[T]](spans []Span, dst, src T, dstOffset, srcOffset int) []Span {
	if dstFields := dst.Fields(); dstFields != nil {
		for i, f := range src.Fields() {
			to, from := field[T](dstFields[i]), field[T](f)
			spans = appendSpans(spans, to.Type, from.Type, dstOffset+to.Offset, srcOffset+from.Offset)
		}
		return spans
	}
	if dst == src && dst == dst.Packed() {
		return joinSpan(spans, Span{dstOffset, srcOffset, dst.Size()})
	}
	// What is left is a subarray of padded structs.
	to, _ := dst.Elem()
	from, _ := src.Elem()
	for i := range dst.Size() / to.Size() {
		spans = appendSpans(spans, to, from, dstOffset+i*to.Size(), srcOffset+i*from.Size())
	}
	return spans
}

// joinSpan appends a span, or extends the last one if they touch in both layouts.
func joinSpan(spans []Span, next Span) []Span {
	if next.Len == 0 {
		return spans
	}
	if len(spans) > 0 {
		last := &spans[len(spans)-1]
		if last.Dst+last.Len == next.Dst && last.Src+last.Len == next.Src {
			last.Len += next.Len
			return spans
		}
	}
	return append(spans, next)
}
