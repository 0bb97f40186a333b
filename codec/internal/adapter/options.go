package adapter

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/registry"
	"github.com/gozarr/zarr/internal/sys/mem"
)

// Options hands out a codec's settings, and keeps the first fault that stops
// decoding and the first that stops encoding.
type Options struct {
	Config         codec.Config
	In             codec.Input
	Err, EncodeErr error
	known          []string
}

// bind runs a factory, and refuses the settings that it did not ask for.
func bind(name string, factory func(*Options) any, config codec.Config, in codec.Input) (any, error) {
	o := &Options{Config: config, In: in, known: []string{"id"}}
	bound := factory(o)
	if key, found := jsondoc.UnknownKey(config, o.known...); found {
		o.Fail(o.Unsupported(key))
	}
	for _, key := range slices.Sorted(maps.Keys(config)) {
		if in.Format != 2 && registry.LearntInV3(name, key) {
			o.PythonMisreads(fmt.Sprintf("the setting %q in Zarr v3", key))
		}
	}
	if o.Err != nil {
		return nil, o.Err
	}
	return bound, nil
}

// Fail notes why the array cannot be opened. It ignores nil.
func (o *Options) Fail(err error) { o.Err = cmp.Or(o.Err, err) }

// FailEncode notes why the array cannot be written. It ignores nil.
func (o *Options) FailEncode(err error) { o.EncodeErr = cmp.Or(o.EncodeErr, err) }

// Unsupported returns the error for the value of a setting.
func (o *Options) Unsupported(key string) error {
	return fmt.Errorf("%w setting: %q is %.80q", codec.ErrUnsupported, key, fmt.Sprint(o.Config[key]))
}

// WrongChunk returns the error for the shape or type of the chunks, given in words what the codec takes.
func (o *Options) WrongChunk(want string) error {
	return fmt.Errorf("%w chunk: it takes %s, not %v of shape %v", codec.ErrUnsupported, want, o.In.DType, o.In.Shape)
}

// Value returns a setting as it is stored, and marks it as known.
func (o *Options) Value(key string) any {
	o.known = append(o.known, key)
	return o.Config[key]
}

// Int returns a setting that decoding needs.
func (o *Options) Int(key string, fallback, lo, hi int) int {
	o.Value(key)
	n, err := o.Config.Int(key, fallback)
	if err != nil || n < lo || n > hi {
		o.Fail(cmp.Or(err, o.Unsupported(key)))
		return fallback
	}
	return n
}

// Bool returns a setting that decoding needs.
func (o *Options) Bool(key string, fallback bool) bool {
	o.Value(key)
	b, err := o.Config.Bool(key, fallback)
	o.Fail(err)
	return b
}

// Level returns a setting that only encoding needs, clamped as imagecodecs clamps it.
func (o *Options) Level(key string, fallback, lo, hi int) int {
	o.Value(key)
	n, err := o.Config.Int(key, fallback)
	o.FailEncode(err)
	return min(max(n, lo), hi)
}

// Flag returns a setting that only encoding needs.
func (o *Options) Flag(key string, fallback bool) bool {
	o.Value(key)
	b, err := o.Config.Bool(key, fallback)
	o.FailEncode(err)
	return b
}

// Enum returns the number of a setting that only encoding needs, and that may
// be given by name or by number.
func (o *Options) Enum(key string, fallback int, numbers map[string]int) int {
	name, _ := o.Value(key).(string)
	if n, ok := numbers[strings.ToLower(name)]; ok {
		return n
	}
	n, err := o.Config.Int(key, fallback)
	if err != nil || n != fallback && !slices.Contains(slices.Collect(maps.Values(numbers)), n) {
		o.FailEncode(o.Unsupported(key))
		return fallback
	}
	return n
}

// EncoderLacks refuses to encode if one of the settings is neither null nor false.
func (o *Options) EncoderLacks(keys ...string) {
	for _, key := range keys {
		if value := o.Value(key); value != nil && value != false {
			o.FailEncode(o.Unsupported(key))
		}
	}
}

// PythonMisreads refuses to write what imagecodecs does not read back.
func (o *Options) PythonMisreads(what string) {
	o.FailEncode(fmt.Errorf("%w for writing: imagecodecs cannot read back %s", codec.ErrUnsupported, what))
}

// ChunkSize returns the bytes that the elements of a chunk take.
func (o *Options) ChunkSize() int {
	size, ok := mem.Product(o.In.DType.Size(), o.In.Shape...)
	if !ok {
		o.Fail(o.WrongChunk("elements of a fixed size"))
	}
	return size
}

// Squeezed returns the shape of a chunk without its axes of extent 1, or without those that "squeeze" marks.
func (o *Options) Squeezed() []int {
	shape := slices.Clone(o.In.Shape)
	switch marks := o.Value("squeeze").(type) {
	case nil:
		shape = slices.DeleteFunc(shape, func(n int) bool { return n == 1 })
	default:
		list := reflect.ValueOf(marks)
		if list.Kind() != reflect.Slice || list.Len() != len(shape) && list.Len() > 0 {
			o.EncoderLacks("squeeze")
			break
		}
		for axis := list.Len() - 1; axis >= 0; axis-- {
			drop, err := codec.Config{"squeeze": list.Index(axis).Interface()}.Bool("squeeze", false)
			if err != nil || drop && shape[axis] != 1 {
				o.FailEncode(o.Unsupported("squeeze"))
			} else if drop {
				shape = slices.Delete(shape, axis, axis+1)
			}
		}
	}
	return shape
}

// NoEncoder refuses to write, and accepts the settings that only tuned Python's encoder.
func (o *Options) NoEncoder(settings ...string) {
	o.known = append(o.known, settings...)
	o.FailEncode(fmt.Errorf("%w for writing: it can only be read", codec.ErrUnsupported))
}
