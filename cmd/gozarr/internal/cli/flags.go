package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/gozarr/zarr/cmd/gozarr/internal/layout"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/nd"
)

// parsedFlag is a flag whose text is parsed as it is read, so that a bad one is wrong usage.
type parsedFlag[T any] struct {
	value      *T
	parse      func(string) (T, error)
	kind, text string
}

func (f *parsedFlag[T]) String() string { return f.text }
func (f *parsedFlag[T]) Type() string   { return f.kind }

func (f *parsedFlag[T]) Set(text string) error {
	value, err := f.parse(text)
	if err == nil {
		*f.value, f.text = value, text
	}
	return err
}

// addFlag declares a flag that parse reads. The help shows kind in place of its value.
func addFlag[T any](cmd *cobra.Command, value *T, name, kind, usage string, parse func(string) (T, error)) {
	cmd.Flags().Var(&parsedFlag[T]{value: value, parse: parse, kind: kind}, name, usage)
}

// offer sets the words that the shell completes a flag with.
func offer(cmd *cobra.Command, name string, words ...string) {
	// This fails only for a flag that was not declared.
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}

// addChoice declares a flag that takes one of a few words. *value is its default.
func addChoice(cmd *cobra.Command, value *string, name, usage string, choices ...string) {
	parse := func(text string) (string, error) {
		if !slices.Contains(choices, text) {
			return "", fmt.Errorf("choose from %s", strings.Join(choices, ", "))
		}
		return text, nil
	}
	cmd.Flags().Var(&parsedFlag[string]{value, parse, strings.Join(choices, "|"), *value}, name, usage)
	offer(cmd, name, choices...)
}

// addSize declares a flag that takes a number of bytes, such as 256MiB. *value is its default.
func addSize(cmd *cobra.Command, value *int64, name, usage string) {
	flag := &parsedFlag[int64]{value: value, parse: parseSize, kind: "SIZE"}
	if *value > 0 {
		flag.text = strings.ReplaceAll(display.Size(*value), " ", "")
	}
	cmd.Flags().Var(flag, name, usage)
	offer(cmd, name)
}

func parseSize(text string) (int64, error) {
	n, err := humanize.ParseBytes(text)
	// A comma is refused since "1,5GiB" would read as 15 GiB.
	if err != nil || n == 0 || n > math.MaxInt64 || strings.Contains(text, ",") {
		return 0, errors.New("give a size above zero, such as 256MiB or 2GB")
	}
	return int64(n), nil
}

func addSelect(cmd *cobra.Command, sel *nd.Selection) {
	addFlag(cmd, sel, "select", "SEL", "part of the array, as in NumPy: 3:17:2,-1,... or [1,5,2],: or time=0:24,lat=5", nd.ParseSelection)
	offer(cmd, "select")
}

// layoutFlags are the LAYOUT flags. A field is zero if its flag was not given.
type layoutFlags struct {
	chunks, shards layout.Extents
	// compressor is empty but not nil for "none".
	compressor []codec.Spec
	format     int
	// keepCodecs is a flag of copy alone.
	keepCodecs bool
}

func (l *layoutFlags) add(cmd *cobra.Command) {
	addFlag(cmd, &l.chunks, "chunks", "EXTENTS", "chunk shape: 64,64 or time=-1,lat=16, where -1 is the whole axis", layout.ParseExtents)
	addFlag(cmd, &l.shards, "shards", "EXTENTS", "shard shape, a multiple of the chunk shape, or none", layout.ParseShards)
	addFlag(cmd, &l.compressor, "compressor", "NAME", "none, zstd[:LEVEL], gzip[:LEVEL], blosc[:lz4|zstd|...][:LEVEL][:bitshuffle], zlib, lz4, bz2 or lzma", layout.ParseCompressor)
	addFlag(cmd, &l.format, "zarr-format", "2|3", "version of the Zarr format", layout.ParseFormat)
	offer(cmd, "chunks")
	offer(cmd, "shards", "none")
	offer(cmd, "compressor", layout.Compressors()...)
	offer(cmd, "zarr-format", "2", "3")
}

// optionIf returns an option if its flag is set.
func optionIf[Option any](set bool, option Option) []Option {
	if !set {
		return nil
	}
	return []Option{option}
}
