// Package sweepexec computes the cells of a sweep by running a program, with no shell.
//
// It may import the library, runfolder and pyvalue.
package sweepexec

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os/exec"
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

// Axes returns the axes as a sweep records them.
func (p *Program) Axes() []sweep.Axis {
	var axes []sweep.Axis
	for _, axis := range p.axes {
		axes = append(axes, axis.Axis)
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
// or the values of its block. If ctx ends it returns at once, and leaves the program
// to [Program.Supervise].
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
	stderr, err := newOutput(quotedLimit)
	if err != nil {
		return nil, err
	}
	defer stderr.discard()
	var value any
	err = p.supervisor.run(ctx, args, stdout, stderr)
	if err == nil {
		value, err = awaitResult(ctx, stdout)
	} else {
		stderr.await(ctx, drainPeriod)
		if log, _ := stderr.text(); len(log) > 0 {
			err = fmt.Errorf("%w: %q", err, ending(log))
		}
	}
	// An interrupted program may print what it has so far, and exit with 0.
	if err := cmp.Or(p.supervisor.interruption(ctx), err); err != nil {
		return nil, err
	}
	values, ok := pyvalue.Split(value, p.Block)
	if !ok {
		return nil, fmt.Errorf("the output is not a list of the internal shape %v", p.Block)
	}
	return values, nil
}

// awaitResult reads the output of a program that has succeeded. A child of it may
// still hold the pipe: one in the background, or a filter such as tee. That is
// waited for only if the value is not all there.
func awaitResult(ctx context.Context, stdout *output) (any, error) {
	if !stdout.await(ctx, drainPeriod) {
		text, _ := stdout.text()
		endsInDigit := len(bytes.TrimRight(text, "0123456789")) < len(text)
		if value, err := parseOutput(stdout); err == nil && !endsInDigit {
			return value, nil
		}
		stdout.await(ctx, gracePeriod)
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
