package cli

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// toSeries is a copy of 16 MiB that goes through the temporary store.
type toSeries struct {
	t             *testing.T
	dir, src, dst string
}

func newToSeries(t *testing.T) toSeries {
	dir := t.TempDir()
	c := toSeries{t, dir, filepath.Join(dir, "maps.zarr"), filepath.Join(dir, "it's $(a) series.zarr")}
	values, random := make([]uint32, 256*128*128), rand.New(rand.NewPCG(1, 2))
	for i := range values {
		values[i] = random.Uint32N(1000)
	}
	a, err := zarr.Create(t.Context(), store.Local(c.src, store.NoSync()), "v", zarr.Spec{Shape: []int{256, 128, 128}, DType: nd.Uint32, Chunks: []int{1, 128, 128}})
	if err == nil {
		err = zarr.Write(t.Context(), a, nd.Select(), values)
	}
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func (c toSeries) command(ctx context.Context, flags ...string) (*exec.Cmd, *bytes.Buffer) {
	cmd := exec.CommandContext(ctx, "gozarr", append([]string{"copy", c.src, c.dst, "--chunks=-1,8,8", "--max-memory=2MiB", "--no-sync"}, flags...)...)
	var output bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.Env = c.dir, &output, &output, append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	return cmd, &output
}

func (c toSeries) opens() bool {
	_, err := os.Stat(filepath.Join(c.dst, "zarr.json"))
	return err == nil
}

func (c toSeries) requireEqual() {
	c.t.Helper()
	var output bytes.Buffer
	if run(c.t.Context(), []string{"diff", c.src, c.dst}, nil, &output, &output) != exitDone {
		c.t.Fatalf("the copy differs: %s", &output)
	}
}

func (c toSeries) requireTidy() {
	c.t.Helper()
	if left, err := os.ReadDir(filepath.Join(c.dst, ".gozarr-copy")); !errors.Is(err, fs.ErrNotExist) {
		c.t.Errorf("the copy left %v: %v", left, err)
	}
}

func TestCopyKilledAtRandomMomentsAndResumed(t *testing.T) {
	c, random := newToSeries(t), rand.New(rand.NewPCG(3, 4))
	cmd, output := c.command(t.Context())
	began := time.Now()
	if err := cmd.Run(); err != nil {
		t.Fatal(err, output)
	}
	whole := time.Since(began)
	for kills := 0; kills < 12; {
		if err := os.RemoveAll(c.dst); err != nil {
			t.Fatal(err)
		}
		// Lives grow longer, so that the copy ends however slow the machine is.
		for life := whole / 4; ; life += life / 8 {
			ctx, cancel := context.WithTimeout(t.Context(), life/2+time.Duration(random.Int64N(int64(life))))
			cmd, output := c.command(ctx, "--resume")
			err := cmd.Run()
			cancel()
			if output.Len() > 0 {
				t.Fatal(output)
			}
			if c.opens() || err == nil {
				c.requireEqual()
			}
			if err == nil {
				c.requireTidy()
				whole -= whole / 8
				break
			}
			kills++
		}
	}
}

// findProcess returns the id of a process that has all these arguments, or 0.
func findProcess(args ...string) int {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		line, _ := os.ReadFile(file) // the process may have ended
		has := strings.Split(string(line), "\x00")
		if !slices.ContainsFunc(args, func(arg string) bool { return !slices.Contains(has, arg) }) {
			id, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			return id
		}
	}
	return 0
}

func TestCopyOnSlurmSurvivesAKilledWorker(t *testing.T) {
	conf, c := testenv.Var(t, "GOZARR_TEST_SLURM_CONF"), newToSeries(t)
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	// While the first chunk is locked, the part that writes it cannot end.
	lock, err := store.Local(c.dst).StageExclusive(ctx, "v/c/0/0/0")
	if err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	cmd, output := c.command(ctx, "--slurm=3", "--slurm-option=--output=log-%x-%a")
	cmd.Env, cmd.Cancel = append(cmd.Env, "SLURM_CONF="+conf), func() error { return cmd.Process.Signal(os.Interrupt) }
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			if id := findProcess(c.dst, "--stage=write", "0/3"); id != 0 {
				if worker, err := os.FindProcess(id); err == nil && worker.Kill() == nil {
					lock.Close()
					return
				}
			}
		}
	}()
	if err := cmd.Wait(); err != nil || !strings.Contains(output.String(), "7 of 7 tasks are done") {
		t.Fatal(err, output)
	}
	if log, err := os.ReadFile(filepath.Join(c.dir, "log-gozarr-copy-write-0")); !bytes.Contains(log, []byte("status 137; requeueing")) {
		t.Errorf("the killed worker's log is %q: %v", log, err)
	}
	c.requireEqual()
	c.requireTidy()
}

func TestCopyOnSlurmReportsAWorkerThatKeepsFailing(t *testing.T) {
	conf, c := testenv.Var(t, "GOZARR_TEST_SLURM_CONF"), newToSeries(t)
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	if err := os.WriteFile(filepath.Join(c.src, "v/c/255/0/0"), []byte("damaged"), 0o666); err != nil {
		t.Fatal(err)
	}
	cmd, output := c.command(ctx, "--slurm=2")
	cmd.Env = append(cmd.Env, "SLURM_CONF="+conf)
	err := cmd.Run()
	named := regexp.MustCompile(`_1 \(gozarr-copy-spread\) ended as FAILED; its output, by default (\S+),`).FindStringSubmatch(output.String())
	if cmd.ProcessState.ExitCode() != exitFailed || named == nil || c.opens() {
		t.Fatal(err, output)
	}
	if log, err := os.ReadFile(filepath.Join(c.dir, named[1])); bytes.Count(log, []byte("chunk v/c/255/0/0")) != 2 {
		t.Errorf("the worker should have tried twice, and its log is %q: %v", log, err)
	}
}
