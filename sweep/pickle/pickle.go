// Package pickle reads and writes Python's pickles, protocols 2 to 5.
//
// Reading executes nothing. Values of well-known classes become the Go values
// below, and any other becomes an [Object] that holds the class's name and the
// recorded state.
//
//	Python                        Go
//	None, bool, float, complex    nil, bool, float64, complex128
//	int                           int64, or *big.Int if that is too small
//	str, bytes, bytearray         string, []byte, ByteArray
//	list, tuple, set, frozenset   []any, Tuple, Set, FrozenSet
//	dict, OrderedDict, range      Dict, OrderedDict, Range
//	datetime                      time.Time with a fixed zone, DateTime without
//	date, timedelta               Date, TimeDelta
//	NumPy arrays and scalars      Array, ObjectArray, Scalar
//	classes and functions         Global
//
// A value that is too large or too deep, or that contains itself, fails with zarr.ErrLimit.
// The package imports only nd and the helpers below it.
package pickle

import (
	"errors"
	"time"

	"github.com/gozarr/zarr/nd"
)

var (
	// ErrFormat reports a pickle that is damaged, or that cannot be read without Python.
	ErrFormat = errors.New("unreadable pickle")
	// ErrType reports a Go value that has no pickle, or a pickle that does not fit a Go type.
	ErrType = errors.New("wrong type for a pickle")
)

// Tuple is a tuple.
type Tuple []any

// Set is a set, in the order of the pickle.
type Set []any

// FrozenSet is a frozenset, in the order of the pickle.
type FrozenSet []any

// ByteArray is a bytearray.
type ByteArray []byte

// Item is an entry of a dict.
type Item struct{ Key, Value any }

// Dict is a dict. It keeps its order, and may have keys that a Go map cannot.
type Dict []Item

// Get returns the value of a key that is a str.
func (d Dict) Get(key string) (value any, ok bool) {
	for _, item := range d {
		if name, isText := item.Key.(string); isText && name == key {
			value, ok = item.Value, true
		}
	}
	return value, ok
}

// OrderedDict is a collections.OrderedDict.
type OrderedDict []Item

// Range is a range.
type Range struct{ Start, Stop, Step int64 }

// DateTime is a datetime without a zone. The zone of its Time means nothing.
type DateTime struct{ time.Time }

// Date is a date. Only the year, month and day of its Time count.
type Date struct{ time.Time }

// TimeDelta is a timedelta, whose range is far beyond a [time.Duration].
type TimeDelta struct{ Days, Seconds, Microseconds int64 }

// Array is a NumPy array of a fixed-size type.
type Array struct {
	// View holds the elements, packed and in the machine's byte order.
	View nd.View
	// Descr is NumPy's name for the type as it was stored: a string such as
	// ">i4", or for a struct a []any that has a []any{name, descr} or a
	// []any{name, descr, shape} for each field. It is nil for a part of
	// an array, and writing ignores it.
	Descr any
}

// Scalar is a NumPy scalar. Its View has no axes.
type Scalar Array

// ObjectArray is a NumPy array of Python objects.
type ObjectArray struct {
	Shape []int
	Items []any // in C order
}

// Global names a class or a function.
type Global struct{ Module, Name string }

// String returns "module.name".
func (g Global) String() string { return g.Module + "." + g.Name }

// Object is a value that Python would make by running code.
//
// To write an instance of a dataclass, give its Class, and as State a struct or
// a map of its fields.
type Object struct {
	// Class is zero if what makes the object is itself computed. That is then
	// the first of Args, and the object cannot be written.
	Class Global
	// Called is true for Class(*Args), and false for Class.__new__(Class, *Args, **Keywords).
	Called   bool
	Args     Tuple
	Keywords Dict
	// State is what __setstate__ would be given: as a rule a Dict of attributes.
	State any
	// Items would be appended to the object, and Entries assigned to it by key.
	Items   []any
	Entries Dict
}

// Option sets a limit of [Unmarshal].
type Option func(*limits)

type limits struct{ size, depth int }

const (
	defaultDepth = 500
	// deepest keeps a raised limit well inside the goroutine's stack.
	deepest = 100_000
	// valueSize is what each value counts towards the size, besides its bytes.
	valueSize = 16
)

// MaxSize limits the bytes that a decoded value may take. Each part counts 16
// bytes besides its contents, as often as it is referred to. The default is
// 256 MiB plus 32 times the pickle's length, which only repetition can exceed.
func MaxSize(bytes int) Option { return func(l *limits) { l.size = bytes } }

// MaxDepth limits how deeply values may be nested. The default is 500.
func MaxDepth(levels int) Option { return func(l *limits) { l.depth = min(levels, deepest) } }
