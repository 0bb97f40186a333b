package nd

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gozarr/zarr/internal/numeric/minifloat"
)

// String returns the type's name, which [ParseDType] accepts: "float32", "U8",
// "datetime64[10ms]", "{id:int64,at:float32[2,3]}". Padding is not shown.
func (t DType) String() string {
	switch i := t.info(); i.kind {
	case KindInvalid:
		return "invalid"
	case KindRaw:
		return "V" + strconv.Itoa(i.size)
	case KindFixedBytes:
		return "S" + strconv.Itoa(i.size)
	case KindFixedString:
		return "U" + strconv.Itoa(i.size/4)
	case KindDatetime:
		return "datetime64" + unitSuffix(i)
	case KindTimedelta:
		return "timedelta64" + unitSuffix(i)
	case KindSubarray:
		elem, shape := t.Elem()
		return elem.String() + strings.ReplaceAll(fmt.Sprint(shape), " ", ",")
	case KindStruct:
		var parts []string
		for _, f := range t.Fields() {
			name := f.Name
			if quoted := strconv.Quote(name); strings.ContainsAny(name, ":,{}[] ") || len(quoted) != len(name)+2 {
				name = quoted
			}
			parts = append(parts, name+":"+f.Type.String())
		}
		return "{" + strings.Join(parts, ",") + "}"
	default:
		return i.name
	}
}

func unitSuffix(i typeInfo) string {
	switch {
	case i.count != 1:
		return fmt.Sprintf("[%d%s]", i.count, i.name)
	case i.name == "generic":
		return ""
	}
	return "[" + i.name + "]"
}

// ParseDType returns the type with a name as [DType.String] writes it, a Zarr
// v3 name ("bfloat16", "float8_e4m3fn", "int4", "r24"), or a NumPy code without
// its byte order ("f4", "M8[ns]").
func ParseDType(name string) (DType, error) {
	p := typeParser{rest: name}
	t := p.parse(0)
	if p.err != nil {
		return DType{}, p.err
	}
	if t.Kind() == KindInvalid || strings.TrimSpace(p.rest) != "" {
		return DType{}, fmt.Errorf("%w: unknown data type %q", ErrType, name)
	}
	return t, nil
}

const maxTypeDepth = 32

type typeParser struct {
	rest string
	err  error
}

func (p *typeParser) take(prefix string) (ok bool) {
	p.rest, ok = strings.CutPrefix(strings.TrimSpace(p.rest), prefix)
	return ok
}

func (p *typeParser) until(stops string) string {
	end := strings.IndexAny(p.rest, stops)
	if end < 0 {
		end = len(p.rest)
	}
	word := p.rest[:end]
	p.rest = p.rest[end:]
	return strings.TrimSpace(word)
}

func (p *typeParser) parse(depth int) DType {
	var t DType
	switch {
	case depth > maxTypeDepth:
		return DType{}
	case p.take("{"):
		t = p.fields(depth)
	default:
		t = p.scalar()
	}
	if !p.take("[") {
		return t
	}
	var shape []int
	for extent := range strings.SplitSeq(p.until("]"), ",") {
		shape = append(shape, count(strings.TrimSpace(extent)))
	}
	if !p.take("]") || len(shape) > maxTypeDepth {
		return DType{}
	}
	return Subarray(t, shape...)
}

func (p *typeParser) fields(depth int) DType {
	var fields []Field
	for more := true; more; more = p.take(",") {
		var f Field
		p.take("")
		if quoted, err := strconv.QuotedPrefix(p.rest); err == nil && quoted[0] == '"' {
			f.Name, _ = strconv.Unquote(quoted)
			p.rest = p.rest[len(quoted):]
		} else {
			f.Name = p.until(":")
		}
		if !p.take(":") {
			return DType{}
		}
		f.Type = p.parse(depth + 1)
		if f.Type.Kind() == KindInvalid {
			return DType{}
		}
		fields = append(fields, f)
	}
	if !p.take("}") {
		return DType{}
	}
	var t DType
	t, p.err = Struct(fields...)
	return t
}

func (p *typeParser) scalar() DType {
	switch name := p.until("[],}"); name {
	case "datetime64", "M8":
		return p.time(KindDatetime)
	case "timedelta64", "m8":
		return p.time(KindTimedelta)
	default:
		return scalarNamed(name)
	}
}

func (p *typeParser) time(kind Kind) DType {
	if !p.take("[") {
		return timeType(kind, "generic", 1)
	}
	step := p.until("]")
	unit, scale := strings.TrimLeft(step, "0123456789"), 1
	if unit != step {
		scale = count(step[:len(step)-len(unit)])
	}
	if !p.take("]") {
		return DType{}
	}
	return timeType(kind, unit, scale)
}

// count returns a decimal number, or 0 for anything else.
func count(digits string) int {
	n, err := strconv.ParseUint(digits, 10, 31)
	if err != nil {
		return 0
	}
	return int(n)
}

func scalarNamed(name string) DType {
	common := map[string]DType{
		"b1": Bool, "i1": Int8, "i2": Int16, "i4": Int32, "i8": Int64,
		"u1": Uint8, "u2": Uint16, "u4": Uint32, "u8": Uint64,
		"f2": Float16, "f4": Float32, "f8": Float64, "c8": Complex64, "c16": Complex128,
		"str": String, "variable_length_bytes": Bytes, "complex_float32": Complex64, "complex_float64": Complex128,
	}
	for alias, t := range common {
		if name == alias || name == t.String() {
			return t
		}
	}
	if format, ok := minifloat.Named(name); ok {
		return number(KindFloat, name, format.Bits())
	}
	if part, ok := strings.CutPrefix(name, "complex_"); ok {
		if _, ok := minifloat.Named(part); ok {
			return complexOf(name, scalarNamed(part))
		}
	}
	switch {
	case name == "int2" || name == "int4":
		return number(KindInt, name, count(name[3:]))
	case name == "uint2" || name == "uint4":
		return number(KindUint, name, count(name[4:]))
	case name == "":
	case name[0] == 'V':
		return Raw(count(name[1:]))
	case name[0] == 'S':
		return FixedBytes(count(name[1:]))
	case name[0] == 'U':
		return FixedString(count(name[1:]))
	case name[0] == 'r' && count(name[1:])%8 == 0:
		return Raw(count(name[1:]) / 8)
	}
	return DType{}
}
