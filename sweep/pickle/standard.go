package pickle

import (
	"encoding/binary"
	"time"
)

// standardValue returns the Go value of an object from Python's standard
// library. An object that is not of the usual form stays an [Object].
func standardValue(o Object) (value any, ok bool) {
	if !o.Called || o.State != nil || o.Items != nil {
		return nil, false
	}
	if o.Class == (Global{"collections", "OrderedDict"}) {
		return append(OrderedDict{}, o.Entries...), len(o.Args) == 0
	}
	if o.Entries != nil {
		return nil, false
	}
	switch o.Class.Module {
	case "builtins", "__builtin__":
		return builtinValue(o.Class.Name, o.Args)
	case "datetime":
		return timeValue(o.Class.Name, o.Args)
	case "_codecs":
		if args, ok := all[string](o.Args, 2); ok && o.Class.Name == "encode" && args[1] == "latin1" {
			return latin1(args[0])
		}
	case "cloudpickle.cloudpickle":
		return classByValue(o.Class.Name, o.Args)
	}
	return nil, false
}

// all returns args if they are n values of type T.
func all[T any](args []any, n int) ([]T, bool) {
	if len(args) != n {
		return nil, false
	}
	values := make([]T, n)
	for i, arg := range args {
		var ok bool
		values[i], ok = arg.(T)
		if !ok {
			return nil, false
		}
	}
	return values, true
}

// arg returns args[i] if there is one and it is a T.
func arg[T any](args []any, i int) (value T, ok bool) {
	if i < len(args) {
		value, ok = args[i].(T)
	}
	return value, ok
}

func builtinValue(name string, args Tuple) (any, bool) {
	items, isList := arg[[]any](args, 0)
	switch name {
	case "complex":
		if parts, ok := all[float64](args, 2); ok {
			return complex(parts[0], parts[1]), true
		}
	case "range", "xrange":
		if parts, ok := all[int64](args, 3); ok {
			return Range{parts[0], parts[1], parts[2]}, true
		}
	case "set":
		return Set(items), isList && len(args) == 1
	case "frozenset":
		return FrozenSet(items), isList && len(args) == 1
	case "bytes":
		return []byte{}, len(args) == 0
	case "bytearray":
		content, ok := arg[[]byte](args, 0)
		return append(ByteArray{}, content...), len(args) == 0 || ok && len(args) == 1
	}
	return nil, false
}

// latin1 undoes protocol 2's way of writing bytes as text.
func latin1(text string) (any, bool) {
	b := make([]byte, 0, len(text))
	for _, r := range text {
		if r > 0xff {
			return nil, false
		}
		b = append(b, byte(r))
	}
	return b, true
}

// classByValue returns the name of a class that cloudpickle stored with its code.
func classByValue(maker string, args Tuple) (any, bool) {
	switch maker {
	case "_make_skeleton_class":
		name, isNamed := arg[string](args, 1)
		members, _ := arg[Dict](args, 3)
		member, _ := members.Get("__module__")
		module, hasModule := member.(string)
		return Global{module, name}, isNamed && hasModule
	case "_make_skeleton_enum":
		name, isNamed := arg[string](args, 2)
		module, hasModule := arg[string](args, 4)
		return Global{module, name}, isNamed && hasModule
	}
	return nil, false
}

func timeValue(name string, args Tuple) (any, bool) {
	packed, _ := arg[[]byte](args, 0)
	switch {
	case name == "timedelta":
		if parts, ok := all[int64](args, 3); ok {
			return TimeDelta{parts[0], parts[1], parts[2]}, true
		}
	case name == "date" && len(args) == 1 && len(packed) == 4:
		t, ok := unpackTime(packed, time.UTC)
		return Date{t}, ok
	case name == "datetime" && len(args) == 1 && len(packed) == 10:
		t, ok := unpackTime(packed, time.UTC)
		return DateTime{t}, ok
	case name == "datetime" && len(args) == 2 && len(packed) == 10:
		if zone, ok := fixedZone(args[1]); ok {
			return unpackTime(packed, zone)
		}
	}
	return nil, false
}

func fixedZone(value any) (*time.Location, bool) {
	const day = 24 * 60 * 60
	o, _ := value.(Object)
	offset, ok := arg[TimeDelta](o.Args, 0)
	name, _ := arg[string](o.Args, 1)
	if !ok || o.Class != (Global{"datetime", "timezone"}) || offset.Microseconds != 0 ||
		offset.Days < -1 || offset.Days > 0 || offset.Seconds < 0 || offset.Seconds >= day {
		return nil, false
	}
	return time.FixedZone(name, int(offset.Days*day+offset.Seconds)), true
}

// packTime returns the state of a datetime, whose first four bytes are that of a date.
func packTime(t time.Time) (b [10]byte) {
	binary.BigEndian.PutUint32(b[6:], uint32(t.Nanosecond()/1000))
	binary.BigEndian.PutUint16(b[:], uint16(t.Year()))
	b[2], b[3], b[4], b[5], b[6] = byte(t.Month()), byte(t.Day()), byte(t.Hour()), byte(t.Minute()), byte(t.Second())
	return b
}

func unpackTime(packed []byte, zone *time.Location) (time.Time, bool) {
	var b [10]byte
	copy(b[:], packed)
	b[2] &^= 0x80 // the fold, which a fixed zone ignores
	micros := int(binary.BigEndian.Uint32(b[6:]) & 0xffffff)
	t := time.Date(int(binary.BigEndian.Uint16(b[:])), time.Month(b[2]), int(b[3]), int(b[4]), int(b[5]), int(b[6]), 1000*micros, zone)
	return t, packTime(t) == b && isPythonYear(t)
}

func isPythonYear(t time.Time) bool { return t.Year() >= 1 && t.Year() <= 9999 }
