package codec

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// normalizer adapts a function that changes a spec to the registry's Normalize, which states the contract.
func normalizer(normalize func(spec *Spec, format int)) func(string, map[string]any, int) string {
	return func(name string, config map[string]any, format int) string {
		spec := Spec{name, config}
		normalize(&spec, format)
		return spec.Name
	}
}

// keepOnly removes the settings other than these and "id".
func (c Config) keepOnly(keys ...string) {
	maps.DeleteFunc(c, func(key string, _ any) bool { return key != "id" && !slices.Contains(keys, key) })
}

// capAt lowers an integer setting to highest.
func (c Config) capAt(key string, highest int) {
	if n, ok := asInt(c[key]); ok && n > highest {
		c[key] = json.Number(strconv.Itoa(highest))
	}
}

func normalizeZstd(spec *Spec, _ int) {
	spec.Config.keepOnly("level", "checksum")
	spec.Config.capAt("level", 22)
	if checksum, ok := asBool(spec.Config["checksum"]); ok {
		spec.Config["checksum"] = checksum
	}
}

func normalizeGzip(spec *Spec, format int) {
	// N5 has one name for both formats.
	if useZlib, _ := asBool(spec.Config["useZlib"]); useZlib {
		spec.Name = "zlib"
	}
	normalizeLevel(spec, format)
}

// normalizeLevel serves compressors that have only a level up to 9. Those of libdeflate go to 12.
func normalizeLevel(spec *Spec, _ int) {
	spec.Config.keepOnly("level")
	spec.Config.capAt("level", 9)
}

func normalizeLZ4(spec *Spec, _ int) {
	// GDAL can leave out the header, and that is no matter of tuning.
	if header, err := spec.Config.Bool("header", true); header && err == nil {
		spec.Config.keepOnly("acceleration")
	}
}

func normalizeLZMA(spec *Spec, _ int) {
	// Only a raw stream does not state its own filters, such as GDAL's "delta".
	if container, err := spec.Config.Int("format", lzmaXZ); err != nil || container == lzmaRaw {
		return
	}
	spec.Config.keepOnly("format", "check", "preset", "filters")
	if spec.Config["filters"] != nil {
		spec.Config["filters"] = nil
	}
}

// shuffleNames lists the names of each of Blosc's shuffles, that of Zarr v3 first.
var shuffleNames = [][]string{
	{"noshuffle", "none", "no_shuffle", "0"},
	{"shuffle", "byte", "byteshuffle", "byte_shuffle", "1"},
	{"bitshuffle", "bit", "bit_shuffle", "2"},
}

func normalizeBlosc(spec *Spec, format int) {
	config := spec.Config
	config.keepOnly("cname", "clevel", "shuffle", "typesize", "blocksize")
	if name, ok := config["cname"].(string); ok {
		config["cname"] = strings.ToLower(name)
	}
	name, _ := config["shuffle"].(string)
	if n, ok := asInt(config["shuffle"]); ok {
		name = strconv.Itoa(n)
	}
	for n, names := range shuffleNames {
		switch {
		case !slices.Contains(names, strings.ToLower(name)):
		case format == 3 && spec.Name == "blosc":
			config["shuffle"] = names[0]
		default:
			config["shuffle"] = json.Number(strconv.Itoa(n))
		}
	}
}
