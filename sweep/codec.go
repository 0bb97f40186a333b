package sweep

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/sweep/pickle"
)

// Codec turns one value into bytes and back. It is used by many goroutines at once.
//
// A sweep records its codec's id and configuration. To open one that has a codec
// of your own, give that again in the [Spec].
type Codec interface {
	ID() string
	// Config returns the settings, as JSON values, on which the bytes depend.
	Config() map[string]any
	// Encode returns bytes that the caller may keep.
	Encode(value any) ([]byte, error)
	// Decode stores the value in what into points at. It does not keep data.
	Decode(data []byte, into any) error
}

// Pickle returns pipefunc's codec, "cloudpickle", which reads under the given
// limits. Package [pickle] says which values it takes. A view without axes is
// stored as a scalar, as pipefunc stores such an array.
func Pickle(limits ...pickle.Option) Codec { return pickleCodec{limits} }

type pickleCodec struct{ limits []pickle.Option }

func (pickleCodec) ID() string             { return "cloudpickle" }
func (pickleCodec) Config() map[string]any { return map[string]any{"protocol": 5} }

func (pickleCodec) Encode(value any) ([]byte, error) { return pickle.Marshal(scalarOf(value)) }

// scalarOf turns a view without axes into a scalar, and leaves any other value alone.
func scalarOf(value any) any {
	if v, ok := value.(nd.View); ok && v.Rank() == 0 && v.DType().Size() > 0 {
		return pickle.Scalar{View: v}
	}
	return value
}

func (c pickleCodec) Decode(data []byte, into any) error {
	if bytes.HasPrefix(data, []byte(parquetMagic)) {
		return fmt.Errorf("%w: it is a DataFrame that pipefunc stored as Parquet; read the file with polars", pickle.ErrFormat)
	}
	if err := c.checkSnapshot(data, into); err != nil {
		return err
	}
	return pickle.Unmarshal(data, into, c.limits...)
}

// JSON returns the codec "json", which follows [encoding/json] and so refuses
// NaN. Numbers that are read into an interface are [json.Number].
func JSON() Codec { return jsonCodec{} }

type jsonCodec struct{}

func (jsonCodec) ID() string                       { return "json" }
func (jsonCodec) Config() map[string]any           { return nil }
func (jsonCodec) Encode(value any) ([]byte, error) { return json.Marshal(value) }

func (jsonCodec) Decode(data []byte, into any) error {
	if !json.Valid(data) {
		return fmt.Errorf("%w: %.40q is not JSON", ErrFormat, data)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// Raw returns the codec "raw", which stores a []byte or a string as it is.
func Raw() Codec { return rawCodec{} }

type rawCodec struct{}

func (rawCodec) ID() string             { return "raw" }
func (rawCodec) Config() map[string]any { return nil }

func (rawCodec) Encode(value any) ([]byte, error) {
	switch v := value.(type) {
	case []byte:
		return bytes.Clone(v), nil
	case string:
		return []byte(v), nil
	}
	return nil, fmt.Errorf("%w: the raw codec takes a []byte or a string, not %T", nd.ErrType, value)
}

func (rawCodec) Decode(data []byte, into any) error {
	switch p := into.(type) {
	case *[]byte:
		*p = bytes.Clone(data)
	case *any:
		*p = bytes.Clone(data)
	case *string:
		*p = string(data)
	default:
		return fmt.Errorf("%w: the raw codec gives a []byte or a string, and cannot fill a %T", nd.ErrType, into)
	}
	return nil
}

// codecRecord returns a codec's settings with its id, as numcodecs spells them.
func codecRecord(c Codec) map[string]any {
	config := map[string]any{}
	maps.Copy(config, c.Config())
	config["id"] = c.ID()
	return config
}

func codecText(c Codec) string { return configText(codecRecord(c)) }

func configText(config map[string]any) string {
	text, err := jsondoc.Format(config, "")
	if err != nil {
		return fmt.Sprint(config)
	}
	return string(text)
}

// recordedCodec returns the codec with a recorded configuration: given, or else a built-in one.
func recordedCodec(config map[string]any, given Codec) Codec {
	text := configText(config)
	for _, c := range []Codec{given, Pickle(), JSON(), Raw()} {
		if c != nil && codecText(c) == text {
			return c
		}
	}
	return unknownCodec(config)
}

// unknownCodec lets the mask of a sweep be read although its values cannot.
type unknownCodec map[string]any

func (c unknownCodec) ID() string                 { return fmt.Sprint(c["id"]) }
func (c unknownCodec) Config() map[string]any     { return maps.Clone(c) }
func (c unknownCodec) Encode(any) ([]byte, error) { return nil, c.Decode(nil, nil) }

func (c unknownCodec) Decode([]byte, any) error {
	return fmt.Errorf("%w: the codec %s is not built in, so it must be given", ErrSpec, configText(c))
}
