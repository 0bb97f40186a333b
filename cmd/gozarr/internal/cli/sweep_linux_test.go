package cli

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	ossignal "os/signal"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/gozarr/zarr/internal/testing/testenv"
)

// sweepJob is a sweep of one cell, in a process group of its own as under a shell.
// Its program has a pipe as descriptor 3, which closes when the last descendant ends.
type sweepJob struct {
	*exec.Cmd
	t    *testing.T
	pipe *bufio.Reader
}

func startSweep(t *testing.T, script string, flags ...string) sweepJob {
	t.Helper()
	args := append([]string{"sweep", "run", "out", "--axis", "x=7", "--no-sync"}, flags...)
	cmd := exec.CommandContext(t.Context(), "gozarr", append(args, "--", testenv.Program(t, "sh"), "-c", script, "{x}")...)
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	t.Cleanup(func() { reader.Close() })
	cmd.Dir = t.TempDir()
	cmd.ExtraFiles = []*os.File{writer}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	// The scripts sleep for longer than this.
	if err := reader.SetReadDeadline(time.Now().Add(time.Minute)); err != nil {
		t.Fatal(err)
	}
	return sweepJob{cmd, t, bufio.NewReader(reader)}
}

// await waits for the program to write a line to the pipe.
func (j sweepJob) await() {
	j.t.Helper()
	if _, err := j.pipe.ReadString('\n'); err != nil {
		j.t.Fatal(err)
	}
}

func (j sweepJob) signal(pid int, signal syscall.Signal) {
	j.t.Helper()
	if err := syscall.Kill(pid, signal); err != nil {
		j.t.Fatal(err)
	}
}

// expect requires that every process ends, and the given exit status and value.
func (j sweepJob) expect(status int, value string) {
	j.t.Helper()
	if _, err := io.Copy(io.Discard, j.pipe); err != nil {
		j.t.Fatalf("a process lives on: %v", err)
	}
	if err := j.Wait(); j.ProcessState.ExitCode() != status {
		j.t.Errorf("got %v, want the exit status %d", err, status)
	}
	if got := fmt.Sprint(sweepCells(j.t, filepath.Join(j.Dir, "out"))[0]["value"]); got != value {
		j.t.Errorf("the cell holds %s, want %s", got, value)
	}
}

const noValue = "<nil>"

func TestSweepStoresNoInterruptedResult(t *testing.T) {
	const script = `trap 'echo 23; exit 0' INT TERM HUP; echo ready >&3; while :; do sleep 0.05; done`
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		for target, sign := range map[string]int{"gozarr": 1, "group": -1} {
			t.Run(fmt.Sprint(signal, " ", target), func(t *testing.T) {
				if signal == syscall.SIGHUP && ossignal.Ignored(signal) {
					testenv.Missing(t, "SIGHUP, which is ignored under nohup")
				}
				t.Parallel()
				job := startSweep(t, script, "--packed")
				job.await()
				job.signal(sign*job.Process.Pid, signal)
				job.expect(exitFailed, noValue)
			})
		}
	}
}

func TestSweepNoticesASignalThatReachesItLast(t *testing.T) {
	// The program signals the witness and then itself, as a scheduler would. gozarr's turn never comes.
	job := startSweep(t, `trap 'echo 23; exit 0' TERM
		for status in $(grep -ls "^PPid:.$PPID$" /proc/[0-9]*/status); do
			pid=${status#/proc/}; ! grep -q '^Name:.cat$' $status || kill ${pid%/*}
		done; kill $$`)
	job.expect(exitFailed, noValue)
}

func TestSweepLeavesNoOrphans(t *testing.T) {
	// It has another session, no parent and no environment, and ignores the signals that ask it to stop.
	const daemon = `trap '' INT TERM; (env -i setsid sleep 100 &); trap - INT TERM; echo ready >&3;`
	testenv.Program(t, "setsid")
	for signal, status := range map[syscall.Signal]int{syscall.SIGTERM: exitFailed, syscall.SIGKILL: -1} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			job := startSweep(t, daemon+"exec sleep 100")
			job.await()
			job.signal(job.Process.Pid, signal)
			job.expect(status, noValue)
		})
	}
	t.Run("success", func(t *testing.T) {
		t.Parallel()
		startSweep(t, daemon+"echo $0").expect(exitDone, "7")
	})
}

func TestSweepOutputThroughChildren(t *testing.T) {
	for script, want := range map[string]string{
		`(sleep 0.2; echo $0) &`:               "7",
		`printf 1; (sleep 0.2; printf 2) &`:    "12",
		`(sleep 100; echo late) & printf [$0]`: "[7]",
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			startSweep(t, script).expect(exitDone, want)
		})
	}
}

func TestSweepsProgramsShareItsJob(t *testing.T) {
	// That is what lets them use the terminal, and Ctrl-Z stop them.
	job := startSweep(t, `cut -d ' ' -f 5 /proc/$$/stat`)
	job.expect(exitDone, fmt.Sprint(job.Process.Pid))
}

func TestSweepTimeoutEndsOnlyItsOwnCell(t *testing.T) {
	testenv.Program(t, "setsid")
	// The first attempt fails, and its daemon stays. The second hangs.
	// The third succeeds if the second's daemon has ended and the first's has not.
	job := startSweep(t, `daemon() { trap '' INT TERM; (env -i setsid sleep 100 >/dev/null 2>&1 & echo $! >$1/pid); }
		lives() { grep -qs '^State:.[RSD]' /proc/$(cat $1/pid)/status; }
		if mkdir first; then daemon first; exit 1; fi
		if mkdir second; then daemon second; echo 23; exec sleep 100; fi
		test -s second/pid && ! lives second && lives first && echo $0`, "--timeout=2s", "--retries=2")
	job.expect(exitDone, "7")
}
