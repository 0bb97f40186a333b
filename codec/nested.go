package codec

import (
	"fmt"
	"slices"

	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/registry"
	"github.com/gozarr/zarr/internal/sys/mem"
)

// mostNested bounds the codecs in the settings of another.
const mostNested = 32

// specs returns a setting that lists codecs as v3 metadata does.
func (c Config) specs(key string) ([]Spec, error) {
	list, ok := c[key].([]any)
	if !ok || len(list) > mostNested {
		return nil, badSetting(key, c[key], fmt.Sprintf("a list of up to %d objects with a name", mostNested))
	}
	specs := make([]Spec, len(list))
	for i, item := range list {
		name, config, err := jsondoc.ParseNamed(item)
		if err != nil {
			return nil, fmt.Errorf("%w setting %q: %w", ErrUnsupported, key, err)
		}
		specs[i] = Spec{name, config}
	}
	return specs, nil
}

// nestedIsLossy is the Lossy of a codec that holds others.
func nestedIsLossy(config map[string]any) bool {
	specs, _ := Config(config).specs("codecs")
	return slices.ContainsFunc(specs, func(spec Spec) bool {
		isLossy := registry.Lookup(spec.Name, 3).Lossy
		return isLossy != nil && isLossy(spec.Config)
	})
}

// nested is a codec on bytes inside another codec.
type nested struct {
	BytesToBytes
	name string
}

func bindNested(spec Spec, in Input) (nested, error) {
	bound, err := Bind(spec, in)
	if err != nil {
		return nested{}, err
	}
	onBytes, ok := bound.(BytesToBytes)
	if !ok {
		return nested{}, fmt.Errorf("%w %q at this place: it takes no bytes", ErrUnsupported, spec.Name)
	}
	return nested{onBytes, spec.Name}, nil
}

// most returns the most that n bytes come to, with the codec or without it.
func (c nested) most(n int) int {
	bound, _ := c.EncodedBound(n)
	return min(max(bound, n), mem.MaxBytes/8)
}

func (c nested) memory(size int, encoding bool) int {
	return registry.Memory(c.name, c.BytesToBytes, size, encoding)
}

func (c nested) checkEncode() error {
	if checked, ok := c.BytesToBytes.(EncodeChecker); ok {
		return c.blame(checked.CheckEncode())
	}
	return nil
}

// blame names the codec in an error, unless that is nil.
func (c nested) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("codec %q: %w", c.name, err)
}
