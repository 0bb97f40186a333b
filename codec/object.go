package codec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/registry"
	"github.com/gozarr/zarr/nd"
)

// objectCodec stores strings as json2 and msgpack2 do: nested lists, to the
// outermost of which the type "|O" and the shape are appended.
type objectCodec struct {
	encodeCheck
	shape []int
	// blankFill is true if unwritten elements are empty. For them zarr-python 2
	// stores its fill value, which by default is 0 or null.
	blankFill bool
	marshal   func([]any) ([]byte, error)
	// unmarshal gives strings, lists, nil, and float64 for numbers.
	unmarshal func([]byte) (any, error)
	// showsObjects is the setting of [registry.ShowObjects].
	showsObjects bool
}

func newObjectCodec(in Input) (*objectCodec, error) {
	if in.DType != nd.String {
		return nil, in.wrongType("strings of variable length")
	}
	c := &objectCodec{encodeCheck: encodeCheck{in.onlyV2()}, shape: in.Shape, blankFill: len(in.Fill.Bits()) == 0}
	if len(c.shape) == 0 {
		c.shape = []int{1}
	}
	return c, in.needElements()
}

// jsonSettings are the arguments of Python's json module. Only the encoding matters for strings.
var jsonSettings = []string{
	"encoding", "skipkeys", "ensure_ascii", "check_circular", "allow_nan", "sort_keys", "indent", "separators", "strict",
	registry.ObjectsSetting,
}

func newJSON(config Config, in Input) (any, error) {
	c, err := newObjectCodec(in)
	if err != nil {
		return nil, err
	}
	encoding, err := config.String("encoding", "utf-8")
	switch strings.ToLower(encoding) {
	case "utf-8", "utf8", "utf_8":
	case "ascii":
		c.note(badSetting("encoding", encoding, "utf-8"))
	default:
		return nil, badSetting("encoding", encoding, "utf-8")
	}
	switch config[registry.ObjectsSetting].(type) {
	case nil:
	case registry.ShowObjects:
		c.showsObjects = true
		c.note(fmt.Errorf("%w: objects that are shown as text are not stored again", ErrUnsupported))
	default:
		return nil, fmt.Errorf("%w setting %q", ErrUnsupported, registry.ObjectsSetting)
	}
	c.marshal = func(items []any) ([]byte, error) {
		var out bytes.Buffer
		encoder := json.NewEncoder(&out)
		encoder.SetEscapeHTML(false)
		err := encoder.Encode(items)
		return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
	}
	c.unmarshal = func(src []byte) (items any, err error) {
		if !utf8.Valid(src) {
			return nil, errors.New("the text is not UTF-8")
		}
		if err = json.Unmarshal(src, &items); err == nil {
			return items, nil
		}
		// Python writes NaN and Infinity bare, and such a chunk is not damaged.
		if _, pythonErr := jsondoc.Parse(src); pythonErr == nil && !bytes.HasPrefix(src, []byte("\ufeff")) {
			return nil, notAString("a number that is not finite")
		}
		return nil, err
	}
	return c, err
}

func newMsgpack(config Config, in Input) (any, error) {
	c, err := newObjectCodec(in)
	if err != nil {
		return nil, err
	}
	if raw, err := config.Bool("raw", false); raw || err != nil {
		c.note(badSetting("raw", config["raw"], "false"))
	}
	c.marshal = func(items []any) ([]byte, error) { return appendMsgpack(nil, items), nil }
	c.unmarshal = parseMsgpack
	return c, nil
}

func (*objectCodec) EncodedSize() int { return -1 }

func (c *objectCodec) EncodeElements(dst []byte, src nd.Elements) ([]byte, error) {
	if c.err != nil {
		return nil, c.err
	}
	for i, item := range src.Strings {
		if !utf8.ValidString(item) {
			return nil, notUTF8(i, item)
		}
	}
	shape, _ := asList(c.shape)
	out, err := c.marshal(append(nest(src.Strings, c.shape), "|O", shape))
	return append(dst[:0], out...), err
}

func nest(items []string, shape []int) []any {
	list := make([]any, shape[0])
	for i := range list {
		if step := len(items) / shape[0]; len(shape) > 1 {
			list[i] = nest(items[i*step:][:step], shape[1:])
		} else {
			list[i] = items[i]
		}
	}
	return list
}

func (c *objectCodec) DecodeElements(dst nd.Elements, src []byte) error {
	err := decodeObjects(dst, src, c.unmarshal, c.asString)
	if err != nil && c.showsObjects {
		// This parser keeps the digits of numbers, and takes Python's NaN. Beside other objects, 0 and null are values.
		return decodeObjects(dst, src, jsondoc.Parse, asJSONText)
	}
	return err
}

func (c *objectCodec) asString(item any) (string, error) {
	text, ok := item.(string)
	if unwritten := c.blankFill && (item == nil || item == 0.0); !ok && !unwritten {
		return "", notAString(item)
	}
	return text, nil
}

func asJSONText(item any) (string, error) {
	if text, ok := item.(string); ok {
		return text, nil
	}
	text, err := jsondoc.Format(item, "")
	return string(bytes.TrimSpace(text)), err
}

func decodeObjects(dst nd.Elements, src []byte, unmarshal func([]byte) (any, error), asText func(item any) (string, error)) error {
	document, err := unmarshal(src)
	if err != nil {
		return err
	}
	list, _ := document.([]any)
	if len(list) < 2 {
		return errors.New("the type and the shape are missing")
	}
	shape, ok := asInts(list[len(list)-1])
	if len(shape) == 0 {
		shape = []int{1}
	}
	if !ok || (Input{Shape: shape}).count() != len(dst.Strings) {
		return fmt.Errorf("the stored shape does not hold %d items", len(dst.Strings))
	}
	return flatten(dst.Strings, list[:len(list)-2], shape, asText)
}

func flatten(dst []string, value any, shape []int, asText func(item any) (string, error)) (err error) {
	if len(shape) == 0 {
		dst[0], err = asText(value)
		return err
	}
	list, ok := value.([]any)
	if !ok || len(list) != shape[0] {
		return errors.New("the lists do not have the stored shape")
	}
	for i, item := range list {
		step := len(dst) / len(list)
		if err := flatten(dst[i*step:][:step], item, shape[1:], asText); err != nil {
			return err
		}
	}
	return nil
}

func notAString(value any) error {
	return fmt.Errorf("%w item: only strings are read, and the chunk holds %.40q", ErrUnsupported, fmt.Sprint(value))
}
