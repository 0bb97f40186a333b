// Package registry records each codec's factory and the facts about it that
// other packages decide by, so that none of them keeps a list of codec names.
//
// Package codec adds the entries. This package lies below it, and imports only
// the standard library. The codecs "bytes", "transpose" and "sharding_indexed"
// belong to the engine and have no entry.
package registry

import (
	"maps"
	"slices"
	"strings"
	"sync"
)

// Prefix turns the id of a numcodecs codec into a v3 name.
const Prefix = "numcodecs."

// Kind is what a codec is for.
type Kind int

// The kinds of codec.
const (
	Unknown         Kind = iota // not registered, or registered from outside package codec
	Filter                      // changes the values, their type or their shape
	Serializer                  // turns elements into bytes
	ArrayCompressor             // compresses elements to bytes
	Shuffle                     // reorders bytes for the compressor that follows
	Compressor                  // recodes any bytes
	Checksum                    // adds a checksum to any bytes
)

// Formats says which versions of Zarr have a codec, and under what name.
type Formats int

// The ways in which the formats name a codec.
const (
	SameName     Formats = iota // its v2 id is its v3 name
	PrefixedInV3                // its v3 name is its v2 id after Prefix
	SharesID                    // as PrefixedInV3, and its v2 id is the v3 name of another codec
	OnlyV3
)

// Writing says in which formats a codec is written. Some of its settings may not be.
type Writing int

// The extents to which a codec is written.
const (
	Written     Writing = iota
	WrittenInV2         // zarr-python has no v3 name for it
	NotWritten
)

// Entry describes a codec. The zero value of each fact is the safe answer for an unknown codec.
type Entry struct {
	// Factory is a codec.Factory, or nil if the codec is not registered.
	Factory any
	Kind    Kind
	Formats Formats
	Writing Writing
	// Load loads the C library that the codec needs, or says what to install. It is nil if there is none.
	Load func() error
	// NeverRefuses is true if the codec can encode any values of its type.
	NeverRefuses bool
	// Lossy reports whether decoded values may change when they are encoded
	// again, as under JPEG. It is nil if no settings make that happen, as for
	// bitround, which leaves rounded values as they are.
	Lossy func(config map[string]any) bool
	// Settings lists the keys that the codec has. It is nil if the factory judges them.
	Settings []string
	// KeptInV3 lists the settings of the codec that are an exception to [LearntInV3].
	KeptInV3 []string
	// Normalize rewrites the settings of other writers, such as GDAL and the Java
	// libraries, as zarr-python writes them in a format, and returns the codec's name.
	// It removes unknown settings that can only have tuned a compressor. The same
	// chunks decode alike before and after. It is nil if there is nothing to rewrite.
	Normalize func(name string, config map[string]any, format int) string
}

var (
	mu      sync.RWMutex
	entries = map[string]Entry{}
)

// Add records a codec under a v3 name or a v2 id, replacing any other of that name.
func Add(name string, e Entry) {
	mu.Lock()
	defer mu.Unlock()
	entries[name] = e
}

// Lookup returns the entry for a name in a format, or the zero entry.
// A name with Prefix falls back on the name without it. A v2 id is tried with
// Prefix first, since a few v3 codecs took the id of a different numcodecs one.
func Lookup(name string, format int) Entry {
	mu.RLock()
	defer mu.RUnlock()
	if e, ok := entries[Prefix+name]; ok && format == 2 {
		return e
	}
	if e, ok := entries[name]; ok {
		return e
	}
	return entries[strings.TrimPrefix(name, Prefix)]
}

// Names returns the names of all codecs, sorted.
func Names() []string {
	mu.RLock()
	defer mu.RUnlock()
	return slices.Sorted(maps.Keys(entries))
}

// Has reports whether a codec is registered for a v3 name.
func Has(name string) bool { return Lookup(name, 3).Factory != nil }

// IsStandard reports whether Zarr v3 defines the codec of a v3 name, or its writers use it by
// default. That is a fact of the name, whatever is registered. It is false for the engine's codecs.
func IsStandard(name string) bool {
	return slices.Contains([]string{"blosc", "crc32c", "gzip", "zstd", "vlen-utf8", "vlen-bytes"}, name)
}

// NameInV3 adds Prefix to the name of a codec that v3 knows only with it.
func NameInV3(name string) string {
	if Lookup(name, 3).Formats == PrefixedInV3 {
		return Prefix + strings.TrimPrefix(name, Prefix)
	}
	return name
}

// LearntInV3 reports whether the v3 class of a codec of imagecodecs learns from the
// array what a setting says in v2. It then refuses the setting.
func LearntInV3(name, key string) bool {
	return slices.Contains([]string{"shape", "dtype", "itemsize", "squeeze"}, key) && !slices.Contains(Lookup(name, 3).KeptInV3, key)
}

// Memory estimates the bytes that one call of a codec needs beside its source and
// its destination, for a chunk of size decoded bytes. The answer depends on
// the settings, so it comes from bound, which is what the factory returned.
func Memory(name string, bound any, size int, encoding bool) int {
	if stated, ok := bound.(interface{ WorkingMemory(int, bool) int }); ok {
		return stated.WorkingMemory(size, encoding)
	}
	switch Lookup(name, 3).Kind {
	case Shuffle, Checksum:
		return 0
	case Filter, Serializer, ArrayCompressor:
		return size
	}
	return DefaultMemory(size)
}

// DefaultMemory is the estimate for a codec that states none. An image codec, for example, holds a picture of its own and some tables.
func DefaultMemory(size int) int { return 2*size + 1<<20 }
