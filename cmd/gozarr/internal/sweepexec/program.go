// Package sweepexec computes the cells of a sweep by running a program, with no shell.
//
// It may import the library, runfolder and pyvalue.
package sweepexec

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gozarr/zarr/cmd/gozarr/internal/pyvalue"
	"github.com/gozarr/zarr/sweep"
)

const (
	outputLimit = 256 << 20
	// quotedLimit is how much of a failed program's output a message keeps.
	quotedLimit = 300
	// drainPeriod is how long a pipe that stays open is read after the program has ended.
	drainPeriod = 100 * time.Millisecond
)

var placeholderPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{[\p{L}_][\p{L}\d_.-]*\}`) })

// Program is a command line in which {NAME} stands for the value of an axis.
type Program struct {
	axes []Axis
	args []string

	// Block, unless empty, is the shape of the lists within lists that the program must print.
	Block []int
	// Timeout, if positive, is how long the program may take for one cell. Unlike
	// [sweep.Timeout], it does not count what the sweep does around the program.
	Timeout time.Duration

	supervisor supervisor
}

// New checks a command line, which is not empty. Braces around anything but an
// axis's name stay, unless an axis is unused, which then suggests a misspelling.
func New(axes []Axis, args []string) (*Program, error) {
	found := placeholderPattern().FindAllString(strings.Join(args, " "), -1)
	unknown := slices.DeleteFunc(slices.Clone(found), func(placeholder string) bool {
		return slices.ContainsFunc(axes, func(a Axis) bool { return a.placeholder() == placeholder })
	})
	for _, axis := range axes {
		if len(unknown) > 0 && !slices.Contains(found, axis.placeholder()) {
			return nil, fmt.Errorf("the command has %s, which is no axis, and lacks %s", unknown[0], axis.placeholder())
		}
	}
	if !placeholderPattern().MatchString(args[0]) {
		if _, err := exec.LookPath(args[0]); err != nil {
			return nil, err
		}
	}
	return &Program{axes: axes, args: args}, nil
}

func (a Axis) placeholder() string { return "{" + a.Name + "}" }

// Unused returns the names of the axes that the command does not mention.
func (p *Program) Unused() (names []string) {
	for _, axis := range p.axes {
		if !slices.ContainsFunc(p.args, func(arg string) bool { return strings.Contains(arg, axis.placeholder()) }) {
			names = append(names, axis.Name)
		}
	}
	return names
}

// Axes returns the axes as a sweep records them. stored has those of the sweep, if it
// exists: where one has strings, values that look like numbers are strings too. So are
// values that spell a number in two ways, unless the sweep has just those numbers.
func (p *Program) Axes(stored []sweep.Axis) []sweep.Axis {
	axes := make([]sweep.Axis, len(p.axes))
	for i, axis := range p.axes {
		axes[i] = axis.Axis
		var old any
		if i < len(stored) {
			old = stored[i].Values
		}
		if _, isText := old.([]string); isText || !reflect.DeepEqual(old, axis.Values) && axis.spellsNumberTwice() {
			axes[i].Values = axis.Texts
		}
	}
	return axes
}

// Label returns a cell's parameters, as in "lr=0.1 seed=3".
func (p *Program) Label(c sweep.Cell) string {
	var parts []string
	for i, axis := range p.axes {
		if axis.Texts != nil {
			parts = append(parts, axis.Name+"="+axis.textAt(i, c))
		}
	}
	if parts == nil {
		return fmt.Sprint("cell ", c.Index)
	}
	return strings.Join(parts, " ")
}

// Compute runs the program for one cell, and returns the JSON value that it prints,
// or the values of its block. A program that fails gives a [*sweep.CellError].
// If ctx ends it returns at once, and leaves the program to [Program.Supervise].
func (p *Program) Compute(ctx context.Context, c sweep.Cell) ([]any, error) {
	var pairs []string
	for i, axis := range p.axes {
		if axis.Texts != nil {
			pairs = append(pairs, axis.placeholder(), axis.textAt(i, c))
		}
	}
	replacer, args := strings.NewReplacer(pairs...), make([]string, len(p.args))
	for i, arg := range p.args {
		args[i] = replacer.Replace(arg)
	}
	stdout, err := newOutput(outputLimit)
	if err != nil {
		return nil, err
	}
	defer stdout.discard()
	stderr, err := newOutput(sweep.MaxLogBytes)
	if err != nil {
		return nil, err
	}
	defer stderr.discard()
	values, failure := p.execute(ctx, args, stdout, stderr)
	if failure != nil {
		stderr.await(ctx, drainPeriod)
		addLog(failure, stderr)
	}
	// An interrupted program may print what it has so far, and exit with 0.
	if err := p.supervisor.interruption(ctx); err != nil {
		return nil, err
	}
	if failure != nil {
		return nil, failure
	}
	return values, nil
}

func (p *Program) execute(ctx context.Context, args []string, stdout, stderr *output) ([]any, *sweep.CellError) {
	running, err := p.supervisor.start(args, stdout, stderr, p.Timeout)
	if err != nil {
		return nil, p.failureOf(err)
	}
	defer running.release()
	if err := running.wait(ctx); err != nil {
		return nil, p.failureOf(err)
	}
	value, err := awaitResult(ctx, running, stdout)
	if errors.Is(err, errTimeout) {
		return nil, p.failureOf(err)
	} else if err != nil {
		return nil, &sweep.CellError{Reason: sweep.ReasonOutput, Message: err.Error()}
	}
	values, ok := pyvalue.Split(value, p.Block)
	if !ok {
		return nil, &sweep.CellError{Reason: sweep.ReasonOutput, Message: fmt.Sprintf("the output is not a list of the internal shape %v", p.Block)}
	}
	return values, nil
}

// failureOf says why the program did not run, or not to a good end.
func (p *Program) failureOf(err error) *sweep.CellError {
	exit, hasExited := errors.AsType[*exec.ExitError](err)
	switch {
	case errors.Is(err, errTimeout):
		return &sweep.CellError{Reason: sweep.ReasonTimeout, Message: fmt.Sprint("timed out after ", p.Timeout)}
	case !hasExited:
		return &sweep.CellError{Reason: sweep.ReasonError, Message: err.Error()}
	case exit.Exited():
		return &sweep.CellError{Reason: sweep.ReasonExit, Message: err.Error(), ExitStatus: exit.ExitCode()}
	}
	return &sweep.CellError{Reason: sweep.ReasonSignal, Message: err.Error(), Signal: signalName(exit)}
}

// addLog also quotes the end of the log in the message, unless that quotes the output.
func addLog(failure *sweep.CellError, stderr *output) {
	log, cut := stderr.tail()
	failure.Log, failure.LogCut = string(log), cut
	if len(log) > 0 && failure.Reason != sweep.ReasonOutput {
		failure.Message += fmt.Sprintf(": %q", ending(log))
	}
}

// awaitResult reads the output of a program that has succeeded. A child of it may
// still hold the pipe: one in the background, or a filter such as tee. That is
// waited for only if the value is not all there.
func awaitResult(ctx context.Context, program *process, stdout *output) (any, error) {
	if !stdout.await(ctx, drainPeriod) {
		text, _ := stdout.text()
		endsInDigit := len(bytes.TrimRight(text, "0123456789")) < len(text)
		if value, err := parseOutput(stdout); err == nil && !endsInDigit {
			return value, nil
		}
		select {
		case <-stdout.closed:
		case <-ctx.Done():
		case <-time.After(gracePeriod):
		case <-program.expired:
			program.end()
			return nil, errTimeout
		}
	}
	return parseOutput(stdout)
}

func parseOutput(stdout *output) (any, error) {
	text, whole := stdout.text()
	if !whole {
		return nil, fmt.Errorf("the program printed more than %d bytes", outputLimit)
	}
	value, err := pyvalue.FromJSON(text)
	if err != nil {
		return nil, fmt.Errorf("the output %q is not one JSON value; send any log to standard error: %w", ending(text), err)
	}
	return value, nil
}
