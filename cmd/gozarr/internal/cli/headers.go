package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/gozarr/zarr/internal/format/httpheader"
)

// headerFlag holds the headers of --header, each as "Name: value". A file is read
// when it is named, so that a pipe works and a Slurm worker does not need it.
type headerFlag struct{ lines []string }

func (h *headerFlag) String() string { return "" }
func (h *headerFlag) Type() string   { return "HEADER" }

func (h *headerFlag) Set(text string) error {
	path, isFile := strings.CutPrefix(text, "@")
	if !isFile {
		return h.add(text)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	for i, line := range strings.Split(string(content), "\n") {
		if strings.TrimSpace(line) == "" {
			continue
		}
		if err := h.add(line); err != nil {
			return fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	return nil
}

func (h *headerFlag) add(line string) error {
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

// GetSlice makes the flag a cobra.SliceValue.
func (h *headerFlag) GetSlice() []string { return h.lines }

func splitHeader(line string) (name, value string) {
	name, value, _ = strings.Cut(line, ":")
	return name, strings.TrimSpace(value)
}
