package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/internal/format/metadata"
)

// errReported ends a command with status 1 when it has already said why.
var errReported = errors.New("already reported")

// usageError ends a command with status 2. So does any error from parsing flags and arguments.
type usageError struct{ error }

func (e *usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return &usageError{fmt.Errorf(format, args...)} }

// advisedError is a failure followed by a line on what to do, which is shown after Ctrl-C too.
type advisedError struct {
	error
	advice string
}

func (e *advisedError) Error() string { return e.error.Error() + "\n" + e.advice }
func (e *advisedError) Unwrap() error { return e.error }

// advise adds a sentence on what to do to err, unless that is nil.
func advise(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return &advisedError{err, fmt.Sprintf(format, args...)}
}

const busyAdvice = "Nothing was changed. Let that job end, or stop it, and give the command again."

// adviceFor says what to do about the failures that many commands share.
func adviceFor(cmd *cobra.Command, err error) string {
	_, advised := errors.AsType[*advisedError](err)
	_, inChunk := errors.AsType[*zarr.ChunkError](err)
	_, inMetadata := errors.AsType[*zarr.MetadataError](err)
	switch {
	case advised:
	case errors.Is(err, zarr.ErrBusy):
		return busyAdvice
	case errors.Is(err, zarr.ErrAbsent):
		return "Without --strict, it reads as the fill value."
	case inChunk && errors.Is(err, zarr.ErrDamaged) && cmd.Name() != "verify":
		return "Run 'gozarr verify' to find every such object, then restore each or write the whole of it again."
	case errors.Is(err, zarr.ErrReadOnly):
		return "Make a copy that can be changed with 'gozarr copy'."
	case metadata.IsUnknown(err):
		return "Unless that is a slip in the document, read it with the program that wrote it."
	case inMetadata && !errors.Is(err, codec.ErrUnsupported):
		return "Mend or restore that document, or read it with the program that wrote it."
	}
	return ""
}

// needArgs accepts one argument for each name.
func needArgs(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) < len(names) {
			return usagef("missing %s", strings.Join(names[len(args):], " and "))
		}
		if len(args) > len(names) {
			return usagef("unexpected argument %q", args[len(names)])
		}
		return nil
	}
}

// warnings prints the warnings of a job that shows no progress.
func warnings(cmd *cobra.Command) dataset.Option {
	return dataset.Warn(func(message string) { notef(cmd, "warning: %s", message) })
}
