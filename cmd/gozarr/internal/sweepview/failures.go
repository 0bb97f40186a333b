package sweepview

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/sweep"
)

const (
	// failuresShown bounds the lines about failed cells, which often share one cause.
	failuresShown = 20
	// messageLimit keeps a stack trace from filling the screen.
	messageLimit = 500
	// reasonUnreadable stands for the reason in a record that cannot be read.
	reasonUnreadable sweep.Reason = "unreadable"
)

// Failure says why a missing cell failed when it was last tried.
type Failure struct {
	Index []int `json:"index"`
	// Cell names it by its parameters.
	Cell       string       `json:"cell"`
	Reason     sweep.Reason `json:"reason"`
	Message    string       `json:"message"`
	ExitStatus int          `json:"exit_status,omitempty"`
	Signal     string       `json:"signal,omitempty"`
	Attempts   int          `json:"attempts,omitempty"`
	Time       string       `json:"time,omitempty"`
	// LogBytes is the length of the whole log. Log is its end, if that was asked for.
	LogBytes int    `json:"log_bytes"`
	Log      string `json:"log,omitempty"`
	LogCut   int    `json:"log_cut,omitempty"`
}

// AttemptsText returns what a line about a failure says of its attempts.
func AttemptsText(attempts int) string {
	if attempts < 2 {
		return ""
	}
	return fmt.Sprintf(" (%d attempts)", attempts)
}

// eachFailure goes through the stored records, and takes one that cannot be read for a failure too.
func (r Result) eachFailure(ctx context.Context, use func(Failure) error) error {
	if r.failures == nil {
		return nil
	}
	for record, err := range r.failures(ctx) {
		if errors.Is(err, sweep.ErrFormat) {
			record.Cause = sweep.CellError{Reason: reasonUnreadable, Message: err.Error()}
		} else if err != nil {
			return err
		}
		cause := record.Cause
		f := Failure{
			Index: append([]int{}, record.Index...), Cell: r.cellName(record.Index),
			Reason: cause.Reason, Message: cause.Message, ExitStatus: cause.ExitStatus, Signal: cause.Signal,
			Attempts: record.Attempts, LogBytes: cause.LogCut + len(cause.Log), Log: cause.Log, LogCut: cause.LogCut,
		}
		if !record.Time.IsZero() {
			f.Time = record.Time.Format(time.RFC3339)
		}
		if err := use(f); err != nil {
			return err
		}
	}
	return nil
}

// cellName returns "lr=0.1 seed=3", or as much of that as is known.
func (r Result) cellName(index []int) string {
	if r.Spec.Axes == nil {
		return fmt.Sprint("cell ", index)
	}
	labels := make([]string, len(index))
	for axis, position := range index {
		labels[axis] = r.label(axis, position)
	}
	return strings.Join(labels, " ")
}

// AddFailures reads why missing cells have failed, with their logs or without.
func (s *Status) AddFailures(ctx context.Context, withLogs bool) error {
	return s.result.eachFailure(ctx, func(f Failure) error {
		if !withLogs {
			f.Log, f.LogCut = "", 0
		}
		s.Failures = append(s.Failures, f)
		return nil
	})
}

func (s Status) listFailures(b *strings.Builder) {
	if len(s.Failures) == 0 {
		return
	}
	fmt.Fprintf(b, "The last try failed in %s; --logs shows the logs:\n", display.Count(len(s.Failures), "missing cell"))
	for _, f := range s.Failures[:min(len(s.Failures), failuresShown)] {
		fmt.Fprintf(b, "  %s: %s%s\n", f.Cell, display.Text(display.Brief(f.Message, messageLimit)), AttemptsText(f.Attempts))
	}
	if more := len(s.Failures) - failuresShown; more > 0 {
		fmt.Fprintf(b, "  and %d more\n", more)
	}
}

// WriteLogs prints each failure with its log. That is escaped, and indented so that it cannot pass for anything else.
func (r Result) WriteLogs(ctx context.Context, w io.Writer) error {
	return r.eachFailure(ctx, func(f Failure) error {
		var b strings.Builder
		message, rest, _ := strings.Cut(f.Message, "\n")
		fmt.Fprintf(&b, "\n%s: %s%s", f.Cell, display.Text(message), AttemptsText(f.Attempts))
		if f.Time != "" {
			b.WriteString(", at " + f.Time)
		}
		if f.LogCut > 0 {
			fmt.Fprintf(&b, "; the log lacks its first %s", display.Size(f.LogCut))
		}
		b.WriteByte('\n')
		for _, text := range []string{rest, f.Log} {
			for line := range strings.Lines(text) {
				line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
				fmt.Fprintf(&b, "  | %s\n", display.Text(strings.ReplaceAll(line, "\t", "    ")))
			}
		}
		_, err := io.WriteString(w, b.String())
		return err
	})
}
