package codec

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/gozarr/zarr/internal/format/jsondoc"
)

// Config holds a codec's settings as JSON values. Numbers from metadata are
// [encoding/json.Number]; those from a program may be any Go number.
//
// Its methods accept what writers have been seen to store: a number may stand
// in quotes, 5.0 is an integer, and null is the same as an absent key, for
// which they return the fallback. Their errors name the key.
type Config map[string]any

// Int returns an integer setting.
func (c Config) Int(key string, fallback int) (int, error) {
	return setting(c, key, fallback, "an integer", asInt)
}

// Float returns a numeric setting.
func (c Config) Float(key string, fallback float64) (float64, error) {
	return setting(c, key, fallback, "a number", asFloat)
}

// Bool returns a setting that is true or false, 1 or 0, "yes" or "no", or "on" or "off".
func (c Config) Bool(key string, fallback bool) (bool, error) {
	return setting(c, key, fallback, "true or false", asBool)
}

// String returns a setting that is text.
func (c Config) String(key, fallback string) (string, error) {
	return setting(c, key, fallback, "a string", asString)
}

// Ints returns a setting that is a list of integers.
func (c Config) Ints(key string, fallback []int) ([]int, error) {
	return setting(c, key, fallback, "a list of integers", asInts)
}

func setting[T any](c Config, key string, fallback T, want string, convert func(any) (T, bool)) (T, error) {
	if c[key] == nil {
		return fallback, nil
	}
	value, ok := convert(c[key])
	if !ok {
		return fallback, badSetting(key, c[key], want)
	}
	return value, nil
}

func badSetting(key string, value any, want string) error {
	if text, ok := value.(string); ok {
		value = strconv.QuoteToGraphic(text)
	}
	return fmt.Errorf("%w setting: %q is %.80v, not %s", ErrUnsupported, key, fmt.Sprint(value), want)
}

// intIn returns an integer setting that lies from lo to hi.
func (c Config) intIn(key string, fallback, lo, hi int) (int, error) {
	n, err := c.Int(key, fallback)
	if err == nil && (n < lo || n > hi) {
		return fallback, badSetting(key, n, fmt.Sprintf("from %d to %d", lo, hi))
	}
	return n, err
}

// choice returns the index of a setting among its possible values.
func (c Config) choice(key, fallback string, values ...string) (int, error) {
	text, err := c.String(key, fallback)
	if err != nil {
		return 0, err
	}
	for i, value := range values {
		if strings.EqualFold(text, value) {
			return i, nil
		}
	}
	return 0, badSetting(key, c[key], "one of "+strings.Join(values, ", "))
}

func asInt(value any) (int, bool) {
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return int(v.Int()), int64(int(v.Int())) == v.Int()
	case v.CanUint():
		return int(v.Uint()), v.Uint() <= math.MaxInt
	case v.Kind() == reflect.String:
		if n, err := strconv.Atoi(strings.TrimSpace(v.String())); err == nil {
			return n, true
		}
	}
	x, ok := asFloat(value)
	return int(x), ok && math.Abs(x) < 1<<53 && float64(int(x)) == x
}

func asFloat(value any) (float64, bool) {
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return float64(v.Int()), true
	case v.CanUint():
		return float64(v.Uint()), true
	case v.CanFloat():
		return v.Float(), true
	case v.Kind() == reflect.String:
		x, err := strconv.ParseFloat(strings.TrimSpace(v.String()), 64)
		return x, err == nil
	}
	return 0, false
}

func asBool(value any) (bool, bool) {
	switch v := value.(type) {
	case bool:
		return v, true
	case string:
		switch strings.ToLower(v) {
		case "yes", "on":
			return true, true
		case "no", "off":
			return false, true
		}
		b, err := strconv.ParseBool(v)
		return b, err == nil
	}
	n, ok := asInt(value)
	return n == 1, ok && (n == 0 || n == 1)
}

func asString(value any) (string, bool) {
	text, ok := value.(string)
	return text, ok
}

func asList(value any) ([]any, bool) {
	v := reflect.ValueOf(value)
	if v.Kind() != reflect.Slice && v.Kind() != reflect.Array {
		return nil, false
	}
	items := make([]any, v.Len())
	for i := range items {
		items[i] = v.Index(i).Interface()
	}
	return items, true
}

func asInts(value any) ([]int, bool) {
	items, ok := asList(value)
	ints := make([]int, len(items))
	for i := 0; ok && i < len(items); i++ {
		ints[i], ok = asInt(items[i])
	}
	return ints, ok
}

func asConfig(value any) (Config, bool) {
	if config, ok := value.(Config); ok {
		return config, true
	}
	config, ok := value.(map[string]any)
	return config, ok
}

// require refuses a config that lacks one of the keys.
func (c Config) require(keys ...string) error {
	for _, key := range keys {
		if c[key] == nil {
			return fmt.Errorf("%w setting: %q is missing", ErrUnsupported, key)
		}
	}
	return nil
}

// only refuses a config that has other keys than these and "id".
func (c Config) only(keys ...string) error {
	if key, found := jsondoc.UnknownKey(c, append([]string{"id"}, keys...)...); found {
		return fmt.Errorf("%w setting %q", ErrUnsupported, key)
	}
	return nil
}
