package pickle

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/x448/float16"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/pickleop"
	"github.com/gozarr/zarr/nd"
)

// protocol is the one that is written.
const protocol = 5

// Marshal returns a protocol 5 pickle of v.
//
// Besides the types in the package's table it takes any Go number; slices and
// arrays, as lists; maps, as dicts with sorted keys; pointers; a [time.Duration];
// and an [nd.View], as a NumPy array. Times are cut to microseconds.
//
// A struct becomes a dict of its exported fields, each named by its
// `pickle:"name"` tag or else by itself. The tag "-" leaves a field out. The
// fields of an embedded struct count as the outer one's, unless that has the
// name itself. Two of one name at the same depth are an error.
func Marshal(v any) ([]byte, error) {
	e := encoder{out: append(make([]byte, 0, 16), pickleop.Proto, protocol)}
	if e.value(v); e.err != nil {
		return nil, e.err
	}
	return append(e.out, pickleop.Stop), nil
}

type encoder struct {
	out   []byte
	depth int
	// inKey is true inside a dict's key or a set's item, which Python must hash.
	inKey bool
	err   error
}

func (e *encoder) fail(kind error, format string, args ...any) {
	if e.err == nil {
		e.err = fmt.Errorf("%w: %s", kind, fmt.Sprintf(format, args...))
	}
}

func (e *encoder) op(op byte) { e.out = append(e.out, op) }

func (e *encoder) value(value any) {
	if e.depth > defaultDepth {
		e.fail(errs.ErrLimit, "the value is nested more than %d deep, or contains itself", defaultDepth)
	}
	if e.err != nil {
		return
	}
	e.depth++
	if !e.basic(value) && !e.python(value) {
		e.reflected(reflect.ValueOf(value))
	}
	e.depth--
}

func (e *encoder) basic(value any) bool {
	switch v := value.(type) {
	case nil:
		e.op(pickleop.None)
	case bool:
		if v {
			e.op(pickleop.NewTrue)
		} else {
			e.op(pickleop.NewFalse)
		}
	case int64:
		e.integer(v)
	case float64:
		e.float(v)
	case string:
		if !utf8.ValidString(v) {
			e.fail(ErrType, "the string %.40q is not UTF-8; use a []byte", v)
		}
		e.out = appendCounted(e.out, v, pickleop.ShortBinUnicode, pickleop.BinUnicode, pickleop.BinUnicode8)
	case []byte:
		e.out = appendCounted(e.out, v, pickleop.ShortBinBytes, pickleop.BinBytes, pickleop.BinBytes8)
	case []float64:
		e.beginList()
		for _, x := range v {
			e.float(x)
		}
		e.op(pickleop.Appends)
	case float16.Float16:
		e.float(float64(v.Float32()))
	case big.Int:
		e.long(&v)
	default:
		return false
	}
	return true
}

// python writes the types that stand for one of Python's.
func (e *encoder) python(value any) bool {
	switch v := value.(type) {
	case ByteArray:
		e.mutable("bytearray")
		e.out = append(binary.LittleEndian.AppendUint64(append(e.out, pickleop.ByteArray8), uint64(len(v))), v...)
	case Tuple:
		e.marked(v, pickleop.Tuple)
	case Set:
		e.mutable("set")
		e.op(pickleop.EmptySet)
		e.hashed(func() { e.marked(v, pickleop.AddItems) })
	case FrozenSet:
		e.hashed(func() { e.marked(v, pickleop.FrozenSet) })
	case Dict:
		e.dict(v)
	case OrderedDict:
		e.mutable("dict")
		e.object(Object{Class: Global{"collections", "OrderedDict"}, Called: true, Entries: Dict(v)})
	case Range:
		if v.Step == 0 {
			e.fail(ErrType, "a range with step 0")
		}
		e.object(call(Global{"builtins", "range"}, v.Start, v.Stop, v.Step))
	case time.Time:
		_, offset := v.Zone()
		e.time("datetime", v, 10, call(Global{"datetime", "timezone"}, time.Duration(offset)*time.Second))
	case DateTime:
		e.time("datetime", v.Time, 10)
	case Date:
		e.time("date", v.Time, 4)
	case time.Duration:
		e.python(timeDelta(v))
	case TimeDelta:
		e.object(call(Global{"datetime", "timedelta"}, v.Days, v.Seconds, v.Microseconds))
	case nd.View:
		e.mutable("NumPy array")
		e.recipe(viewRecipe(v, false))
	case Array:
		e.python(v.View)
	case Scalar:
		e.recipe(viewRecipe(v.View, true))
	case ObjectArray:
		e.recipe(v.recipe())
	case Global:
		if v.Module == "" || v.Name == "" {
			e.fail(ErrType, "a class or function without a module or a name")
		}
		e.basic(v.Module)
		e.basic(v.Name)
		e.op(pickleop.StackGlobal)
	case Object:
		e.object(v)
	default:
		return false
	}
	return true
}

func (e *encoder) beginList() {
	e.mutable("list")
	e.out = append(e.out, pickleop.EmptyList, pickleop.Mark)
}

// mutable fails inside a key, since Python cannot hash what is about to be written.
func (e *encoder) mutable(what string) {
	if e.inKey {
		e.fail(ErrType, "a %s cannot be a key of a dict or an item of a set", what)
	}
}

// hashed calls write for a value that Python must hash.
func (e *encoder) hashed(write func()) {
	outer := e.inKey
	e.inKey = true
	write()
	e.inKey = outer
}

func (e *encoder) marked(items []any, end byte) {
	e.op(pickleop.Mark)
	for _, item := range items {
		e.value(item)
	}
	e.op(end)
}

func (e *encoder) dict(items Dict) {
	e.mutable("dict")
	e.op(pickleop.EmptyDict)
	e.entries(items)
}

func (e *encoder) entries(items Dict) {
	if len(items) == 0 {
		return
	}
	e.op(pickleop.Mark)
	for _, item := range items {
		e.hashed(func() { e.value(item.Key) })
		e.value(item.Value)
	}
	e.op(pickleop.SetItems)
}

func call(function Global, args ...any) Object {
	return Object{Class: function, Called: true, Args: args}
}

func (e *encoder) recipe(value any, err error) {
	if err != nil {
		e.err = err
	}
	e.value(value)
}

func (e *encoder) object(o Object) {
	outer := e.inKey
	e.inKey = false // the class decides how it is hashed
	e.python(o.Class)
	e.marked(o.Args, pickleop.Tuple)
	switch {
	case o.Called && len(o.Keywords) > 0:
		e.fail(ErrType, "a call of %v cannot have keywords", o.Class)
	case o.Called:
		e.op(pickleop.Reduce)
	case len(o.Keywords) > 0:
		e.dict(o.Keywords)
		e.op(pickleop.NewObjEx)
	default:
		e.op(pickleop.NewObj)
	}
	if len(o.Items) > 0 {
		e.marked(o.Items, pickleop.Appends)
	}
	e.entries(o.Entries)
	if o.State != nil {
		e.value(o.State)
		e.op(pickleop.Build)
	}
	e.inKey = outer
}

func (e *encoder) time(class string, t time.Time, size int, zone ...any) {
	if !isPythonYear(t) {
		e.fail(ErrType, "Python's times cannot hold the year %d", t.Year())
	}
	packed := packTime(t)
	e.object(call(Global{"datetime", class}, append(Tuple{packed[:size]}, zone...)...))
}

// timeDelta follows Python, where only the days may be negative.
func timeDelta(d time.Duration) TimeDelta {
	const day = 24 * time.Hour
	d = d.Truncate(time.Microsecond)
	days, rest := d/day, d%day
	if rest < 0 {
		days, rest = days-1, rest+day
	}
	return TimeDelta{int64(days), int64(rest / time.Second), (rest % time.Second).Microseconds()}
}

func (e *encoder) float(x float64) {
	e.out = binary.BigEndian.AppendUint64(append(e.out, pickleop.BinFloat), math.Float64bits(x))
}

func (e *encoder) integer(n int64) {
	switch {
	case n == int64(uint8(n)):
		e.out = append(e.out, pickleop.BinInt1, byte(n))
	case n == int64(int32(n)):
		e.out = binary.LittleEndian.AppendUint32(append(e.out, pickleop.BinInt), uint32(n))
	default:
		e.out = binary.LittleEndian.AppendUint64(append(e.out, pickleop.Long1, 8), uint64(n))
	}
}

func (e *encoder) long(n *big.Int) {
	digits := make([]byte, n.BitLen()/8+1)
	if n.Sign() < 0 {
		n = new(big.Int).Add(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
	}
	slices.Reverse(n.FillBytes(digits))
	if len(digits) > math.MaxInt32 {
		e.fail(errs.ErrLimit, "an integer of %d bytes", len(digits))
	}
	e.out = appendCounted(e.out, digits, pickleop.Long1, pickleop.Long4, pickleop.Long4)
}

// appendCounted writes content with the opcode whose count has 1, 4 or 8 bytes.
func appendCounted[T string | []byte](out []byte, content T, op1, op4, op8 byte) []byte {
	switch n := uint64(len(content)); {
	case n <= math.MaxUint8:
		out = append(out, op1, byte(n))
	case n <= math.MaxUint32:
		out = binary.LittleEndian.AppendUint32(append(out, op4), uint32(n))
	default:
		out = binary.LittleEndian.AppendUint64(append(out, op8), n)
	}
	return append(out, content...)
}
