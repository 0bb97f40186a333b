package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gozarr/zarr/internal/testing/testenv"
)

var consoleSession = regexp.MustCompile("(?s)```console(\n.*?)\n```")

func TestManual(t *testing.T) {
	root := testenv.Root(t)
	pages, err := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	if err != nil {
		t.Fatal(err)
	}
	found := 0
	for _, path := range append(pages, filepath.Join(root, "README.md")) {
		page, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		sessions := consoleSession.FindAllStringSubmatch(strings.ReplaceAll(string(page), "\r", ""), -1)
		if len(sessions) == 0 {
			continue
		}
		found++
		t.Run(filepath.Base(path), func(t *testing.T) { runSessions(t, sessions) })
	}
	if found == 0 {
		t.Fatal("the manual has no sessions")
	}
}

// runSessions runs those of one page, in order, in a folder that holds a copy of testdata.
// There, "..." at the end of a line stands for the rest of it.
func runSessions(t *testing.T, sessions [][]string) {
	shell, dir := testenv.Program(t, "sh"), t.TempDir()
	testenv.Program(t, "sha256sum")
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	if err := os.CopyFS(filepath.Join(dir, "testdata"), os.DirFS(filepath.Join(testenv.Root(t), "testdata"))); err != nil {
		t.Fatal(err)
	}
	for _, session := range sessions {
		for _, step := range strings.Split(session[1], "\n$ ")[1:] {
			line, want, _ := strings.Cut(step+"\n", "\n")
			cmd := exec.CommandContext(t.Context(), shell, "-c", line)
			cmd.Dir = dir
			got, err := cmd.CombinedOutput()
			if _, exited := errors.AsType[*exec.ExitError](err); err != nil && (!exited || want == "") {
				t.Fatalf("%s: %v\n%s", line, err, got)
			}
			if !regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(want), `\.\.\.`+"\n", ".*\n") + "$").Match(got) {
				t.Errorf("%s: got\n%swant\n%s", line, got, want)
			}
		}
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	visit(newRoot(), func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) || cmd.Short == "" {
			t.Errorf("%s lacks an example or a summary", cmd.CommandPath())
		}
	})
}

// TestFlagsArePinned holds the commands and their flags to testdata/flags.golden, which -update rewrites.
func TestFlagsArePinned(t *testing.T) {
	var got strings.Builder
	visit(newRoot(), func(cmd *cobra.Command) {
		fmt.Fprintln(&got, cmd.CommandPath())
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			line := fmt.Sprintf("  --%s %s", f.Name, f.Value.Type())
			if f.Shorthand != "" {
				line += " -" + f.Shorthand
			}
			if f.DefValue != "" {
				line += " = " + f.DefValue
			}
			fmt.Fprintln(&got, line)
		})
	})
	const golden = "testdata/flags.golden"
	if *update {
		if err := os.WriteFile(golden, []byte(got.String()), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(golden)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.ReplaceAll(string(want), "\r", ""), got.String()); diff != "" {
		t.Errorf("the flags have changed; if that is meant, run go test ./cmd/gozarr/internal/cli -run Pinned -update\n%s", diff)
	}
}
