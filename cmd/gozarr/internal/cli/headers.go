package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/gozarr/zarr/internal/format/httpheader"
	"github.com/gozarr/zarr/store/remote"
)

// headerFlag holds the headers of --header, each as "Name: value". A file is read
// when it is named, so that a pipe works and a Slurm worker does not need it.
type headerFlag struct{ lines []string }

func (h *headerFlag) String() string { return "" }
func (h *headerFlag) Type() string   { return "HEADER" }

func (h *headerFlag) Set(text string) error {
	path, isFile := strings.CutPrefix(text, "@")
	if !isFile {
		return h.Append(text)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	for i, line := range strings.Split(string(content), "\n") {
		if strings.TrimSpace(line) == "" {
			continue
		}
		if err := h.Append(line); err != nil {
			return fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	return nil
}

// Append, Replace and GetSlice make the flag a pflag.SliceValue.
func (h *headerFlag) Append(line string) error {
	name, value := splitHeader(line)
	if value == "" {
		return errors.New("give a header as 'Name: value', in quotes")
	}
	if err := httpheader.Check(name, value); err != nil {
		return err
	}
	h.lines = append(h.lines, name+": "+value)
	return nil
}

func (h *headerFlag) Replace(lines []string) error {
	h.lines = nil
	for _, line := range lines {
		if err := h.Append(line); err != nil {
			return err
		}
	}
	return nil
}

func (h *headerFlag) GetSlice() []string { return h.lines }

func (h *headerFlag) options() []remote.Option {
	opts := make([]remote.Option, len(h.lines))
	for i, line := range h.lines {
		opts[i] = remote.Header(splitHeader(line))
	}
	return opts
}

func splitHeader(line string) (name, value string) {
	name, value, _ = strings.Cut(line, ":")
	return name, strings.TrimSpace(value)
}
