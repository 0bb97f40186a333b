package imagecodecs

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/sys/mem"
)

// options hands out a codec's settings, and keeps the first fault that stops
// decoding and the first that stops encoding.
type options struct {
	config         codec.Config
	in             codec.Input
	known          []string
	err, encodeErr error
}

// bind runs a factory, and refuses the settings that it did not ask for.
func bind(factory func(*options) any, config codec.Config, in codec.Input) (any, error) {
	o := &options{config: config, in: in, known: []string{"id"}}
	bound := factory(o)
	if key, found := jsondoc.UnknownKey(config, o.known...); found {
		o.fail(o.unsupported(key))
	}
	for _, key := range slices.Sorted(maps.Keys(config)) {
		if in.Format != 2 && slices.Contains([]string{"shape", "dtype", "itemsize", "squeeze"}, key) {
			o.pythonMisreads(fmt.Sprintf("the setting %q in Zarr v3", key))
		}
	}
	if o.err != nil {
		return nil, o.err
	}
	return bound, nil
}

func (o *options) fail(err error) { o.err = cmp.Or(o.err, err) }

func (o *options) failEncode(err error) { o.encodeErr = cmp.Or(o.encodeErr, err) }

func (o *options) unsupported(key string) error {
	return fmt.Errorf("%w setting: %q is %.80q", codec.ErrUnsupported, key, fmt.Sprint(o.config[key]))
}

func (o *options) wrongChunk(want string) error {
	return fmt.Errorf("%w chunk: it takes %s, not %v of shape %v", codec.ErrUnsupported, want, o.in.DType, o.in.Shape)
}

func (o *options) value(key string) any {
	o.known = append(o.known, key)
	return o.config[key]
}

// int returns a setting that decoding needs.
func (o *options) int(key string, fallback, lo, hi int) int {
	o.value(key)
	n, err := o.config.Int(key, fallback)
	if err != nil || n < lo || n > hi {
		o.fail(cmp.Or(err, o.unsupported(key)))
		return fallback
	}
	return n
}

// bool returns a setting that decoding needs.
func (o *options) bool(key string, fallback bool) bool {
	o.value(key)
	b, err := o.config.Bool(key, fallback)
	o.fail(err)
	return b
}

// level returns a setting that only encoding needs, clamped as imagecodecs clamps it.
func (o *options) level(key string, fallback, lo, hi int) int {
	o.value(key)
	n, err := o.config.Int(key, fallback)
	o.failEncode(err)
	return min(max(n, lo), hi)
}

// flag returns a setting that only encoding needs.
func (o *options) flag(key string, fallback bool) bool {
	o.value(key)
	b, err := o.config.Bool(key, fallback)
	o.failEncode(err)
	return b
}

// enum returns the number of a setting that only encoding needs, and that may
// be given by name or by number.
func (o *options) enum(key string, fallback int, numbers map[string]int) int {
	name, _ := o.value(key).(string)
	if n, ok := numbers[strings.ToLower(name)]; ok {
		return n
	}
	n, err := o.config.Int(key, fallback)
	if err != nil || n != fallback && !slices.Contains(slices.Collect(maps.Values(numbers)), n) {
		o.failEncode(o.unsupported(key))
		return fallback
	}
	return n
}

// encoderLacks refuses to encode if one of the settings is neither null nor false.
func (o *options) encoderLacks(keys ...string) {
	for _, key := range keys {
		if value := o.value(key); value != nil && value != false {
			o.failEncode(o.unsupported(key))
		}
	}
}

// pythonMisreads refuses to write what imagecodecs does not read back.
func (o *options) pythonMisreads(what string) {
	o.failEncode(fmt.Errorf("%w for writing: imagecodecs cannot read back %s", codec.ErrUnsupported, what))
}

// chunkSize returns the bytes that the elements of a chunk take.
func (o *options) chunkSize() int {
	size, ok := mem.Product(o.in.DType.Size(), o.in.Shape...)
	if !ok {
		o.fail(o.wrongChunk("elements of a fixed size"))
	}
	return size
}
