package metadata

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/registry"
	"github.com/gozarr/zarr/nd"
)

// translateCodec gives a codec the name and the settings that readers of a format
// expect, for elements of type t.
func translateCodec(spec codec.Spec, format int, t nd.DType) (_ codec.Spec, err error) {
	id := strings.TrimPrefix(spec.Name, numcodecsPrefix)
	config := maps.Clone(spec.Config)
	switch id {
	case "zstd":
		config, err = translateZstd(config, format)
	case "gzip":
		config, err = translateGzip(config)
	case "blosc":
		config, err = translateBlosc(config, format, t)
	case "crc32c":
		err = CheckSettings(config, "id", "location")
		if location, _ := config.String("location", "end"); !strings.EqualFold(location, "end") {
			id = numcodecsPrefix + id
		} else {
			config = nil
		}
	case "vlen-utf8", "vlen-bytes":
		err = CheckSettings(config, "id")
		config = Doc{}
	default:
		id = registry.NameInV3(spec.Name)
	}
	if err != nil {
		return spec, fmt.Errorf("codec %q: %w", spec.Name, err)
	}
	if strings.HasPrefix(id, numcodecsPrefix) {
		config = unquoteNumbers(config)
	}
	if format == 3 && strings.HasPrefix(id, "imagecodecs_") {
		maps.DeleteFunc(config, func(key string, value any) bool {
			return value == nil || registry.LearntInV3(id, key)
		})
	}
	if format == 2 {
		id = strings.TrimPrefix(id, numcodecsPrefix)
	}
	return codec.Spec{Name: id, Config: config}, nil
}

// unquoteNumbers undoes the habit of netCDF-C, whose settings Python cannot use. The result is not nil.
func unquoteNumbers(config codec.Config) codec.Config {
	plain := codec.Config{}
	for key, value := range config {
		if text, ok := value.(string); ok && jsondoc.IsNumber(text) {
			value = json.Number(text)
		}
		plain[key] = value
	}
	return plain
}

func translateZstd(config codec.Config, format int) (codec.Config, error) {
	level, levelErr := config.Int("level", 0)
	checksum, checksumErr := config.Bool("checksum", true)
	if format == 2 {
		// Some readers refuse a checksum key. The frames carry one all the same.
		return Doc{"level": level}, levelErr
	}
	return Doc{"level": level, "checksum": checksum}, errors.Join(levelErr, checksumErr)
}

func translateGzip(config codec.Config) (codec.Config, error) {
	const zlibDefault = 6
	level, err := config.Int("level", zlibDefault)
	if level == -1 {
		level = zlibDefault
	}
	return Doc{"level": level}, err
}

func translateBlosc(config codec.Config, format int, t nd.DType) (codec.Config, error) {
	name, nameErr := config.String("cname", "lz4")
	level, levelErr := config.Int("clevel", 5)
	blockSize, blockErr := config.Int("blocksize", 0)
	typeSize, typeErr := config.Int("typesize", 0)
	typeSize = cmp.Or(typeSize, t.Size(), 1)
	shuffles := []string{"noshuffle", "shuffle", "bitshuffle"}
	text, _ := config["shuffle"].(string)
	shuffle, shuffleErr := slices.Index(shuffles, strings.ToLower(text)), error(nil)
	if shuffle < 0 {
		shuffle, shuffleErr = config.Int("shuffle", 1)
	}
	const automatic = -1
	if shuffle == automatic {
		if shuffle = 1; typeSize == 1 {
			shuffle = 2
		}
	}
	if shuffleErr != nil || shuffle < 0 || shuffle >= len(shuffles) {
		return nil, fmt.Errorf("shuffle is %s, not one of %q", jsondoc.Brief(config["shuffle"]), shuffles)
	}
	spelled := Doc{"cname": strings.ToLower(name), "clevel": level, "blocksize": blockSize, "shuffle": shuffle}
	if format == 3 {
		spelled["shuffle"], spelled["typesize"] = shuffles[shuffle], typeSize
	}
	return spelled, errors.Join(nameErr, levelErr, blockErr, typeErr)
}
