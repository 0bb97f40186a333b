// Package sweepexec computes the cells of a sweep by running a program, with no shell.
//
// It may import the library and pyvalue.
package sweepexec

import (
	"bytes"
	"context"
	"fmt"
	"os"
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
	// gracePeriod is how long an interrupted program has to end before it is killed.
	gracePeriod = 5 * time.Second
)

var placeholderPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{[\p{L}_][\p{L}\d_.-]*\}`) })

// Program is a command line in which {NAME} stands for the value of an axis.
type Program struct {
	axes []Axis
	args []string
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
	return &Program{axes, args}, nil
}

func (a Axis) placeholder() string { return "{" + a.Name + "}" }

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
	parts := make([]string, len(p.axes))
	for i, axis := range p.axes {
		parts[i] = axis.Name + "=" + axis.Texts[c.Index[i]]
	}
	return strings.Join(parts, " ")
}

// Compute runs the program for one cell, and returns the JSON value that it prints.
func (p *Program) Compute(ctx context.Context, c sweep.Cell) (any, error) {
	var pairs []string
	for i, axis := range p.axes {
		pairs = append(pairs, axis.placeholder(), axis.Texts[c.Index[i]])
	}
	replacer, args := strings.NewReplacer(pairs...), make([]string, len(p.args))
	for i, arg := range p.args {
		args[i] = replacer.Replace(arg)
	}
	stdout, stderr := tail{limit: outputLimit}, tail{limit: quotedLimit}
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cmd.WaitDelay = gracePeriod
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	if err := cmd.Run(); err != nil {
		if len(stderr.kept) > 0 {
			err = fmt.Errorf("%w: %q", err, stderr.last())
		}
		return nil, err
	}
	if stdout.total > outputLimit {
		return nil, fmt.Errorf("the program printed more than %d bytes", outputLimit)
	}
	value, err := pyvalue.FromJSON(stdout.kept)
	if err != nil {
		return nil, fmt.Errorf("the output %q is not one JSON value; send any log to standard error: %w", stdout.last(), err)
	}
	return value, nil
}

// tail keeps the last bytes that are written to it.
type tail struct {
	kept         []byte
	total, limit int
}

func (t *tail) Write(p []byte) (int, error) {
	t.total += len(p)
	if t.total > t.limit {
		t.kept = t.kept[max(len(t.kept)-quotedLimit, 0):]
	}
	t.kept = append(t.kept, p...)
	return len(p), nil
}

func (t *tail) last() []byte { return bytes.TrimSpace(t.kept[max(len(t.kept)-quotedLimit, 0):]) }
