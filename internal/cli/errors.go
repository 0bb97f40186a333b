package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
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

// adviceFor says what to do about the failures that many commands share.
func adviceFor(_ *cobra.Command, _ error) string {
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
