package sweepexec

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"
)

const (
	// gracePeriod is how long an interrupted program has to end.
	gracePeriod = 5 * time.Second
	// lingerPeriod is how long what the programs leave behind has to end by itself.
	lingerPeriod = time.Second
	// killDelay is the time from SIGTERM to SIGKILL.
	killDelay = time.Second

	// A result is held back for a share of its program's time, and at most maxHold.
	holdShare = 20
	maxHold   = 100 * time.Millisecond

	// watchdogFlag is the first argument of a watchdog, and its mark the second.
	watchdogFlag = "--sweep-watchdog"
)

// ErrInterrupted reports a signal to the programs that this process has not seen, or not yet.
var ErrInterrupted = errors.New("interrupted")

// supervisor starts the programs of a sweep, and sees that nothing of them outlives it.
//
// The programs stay in this process's group, so the terminal treats them as one
// job with it: they can prompt, and Ctrl-Z stops them. The price is that Ctrl-C
// may end a program before this process has noticed; a [witness] settles that.
//
// Descendants are found by a mark that they inherit, whatever becomes of their
// parent, group or session. If this process is killed, a watchdog ends them: a
// second copy of it, in a session of its own, that waits for a pipe to close.
//
// A program with a timeout gets a variant of the mark, which tells its descendants from the others'.
//
// The zero supervisor knows only the programs themselves.
type supervisor struct {
	mark     string
	witness  *witness
	watchdog *exec.Cmd

	mu      sync.Mutex
	running map[int]bool
}

// Supervise prepares to end all that the programs start. It marks every process
// that is started from now on, so call it once, and from a command whose main
// function calls [RunWatchdog].
//
// The context that it returns also ends, with the cause [ErrInterrupted], when the
// programs are signalled. Call finish when the run is over. It interrupts the programs
// that still run, ends their descendants, and returns how many it had to terminate.
func (p *Program) Supervise(ctx context.Context) (_ context.Context, finish func() int) {
	s := &p.supervisor
	ctx, cancel := context.WithCancelCause(ctx)
	s.witness = startWitness(func() { cancel(ErrInterrupted) })
	s.mark = newMark()
	s.watchdog = startWatchdog(s.mark)
	if setMark(s.mark) != nil {
		s.mark = ""
	}
	return ctx, s.finish
}

// RunWatchdog reports whether this process was started as a sweep's watchdog, and if so does that job first.
func RunWatchdog(args []string) bool {
	if len(args) != 2 || args[0] != watchdogFlag || !isMark(args[1]) {
		return false
	}
	signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	_, _ = io.Copy(io.Discard, os.Stdin) // however it ends, the sweep is gone
	terminate((&supervisor{mark: args[1]}).processes)
	return true
}

// interruption returns the error of ctx, after any signal to the programs has had its effect on that.
func (s *supervisor) interruption(ctx context.Context) error {
	if ctx.Err() == nil && s.witness.signalled() {
		<-ctx.Done()
	}
	return ctx.Err()
}

func (s *supervisor) setRunning(pid int, running bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !running {
		delete(s.running, pid)
		return
	}
	if s.running == nil {
		s.running = map[int]bool{}
	}
	s.running[pid] = true
}

func (s *supervisor) programs() []int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.running))
}

// processes returns the programs and their descendants.
func (s *supervisor) processes() []int { return withMarked(s.programs(), s.mark) }

// withMarked adds the other processes that have a mark, unless that is empty.
func withMarked(pids []int, mark string) []int {
	if mark != "" {
		pids = append(pids, marked(mark)...)
	}
	slices.Sort(pids)
	return slices.DeleteFunc(slices.Compact(pids), func(pid int) bool { return pid == os.Getpid() })
}

func (s *supervisor) finish() (terminated int) {
	if len(s.programs()) > 0 {
		// A second Ctrl-C would cut short the cleaning up that the first began.
		groupSignalled := s.witness.signalled()
		for _, pid := range s.processes() {
			if !groupSignalled || !inOwnGroup(pid) {
				send(pid, syscall.SIGINT)
			}
		}
		awaitEnd(s.programs, gracePeriod)
	}
	if !awaitEnd(s.processes, lingerPeriod) {
		terminated = terminate(s.processes)
	}
	s.witness.stop()
	if s.watchdog != nil {
		_ = s.watchdog.Process.Kill() // fails only if it has ended
		_ = s.watchdog.Wait()
	}
	return terminated
}

// terminate ends the listed processes, and those that they start meanwhile. It returns how many there were.
func terminate(list func() []int) int {
	pids := list()
	for _, pid := range pids {
		send(pid, syscall.SIGTERM)
	}
	if awaitEnd(list, killDelay) {
		return len(pids)
	}
	kill := func() []int {
		left := list()
		for _, pid := range left {
			send(pid, syscall.SIGKILL)
		}
		return left
	}
	awaitEnd(kill, gracePeriod)
	return len(pids)
}

// awaitEnd reports whether the list of processes becomes empty in time.
func awaitEnd(list func() []int, limit time.Duration) bool {
	deadline := time.Now().Add(limit)
	for len(list()) > 0 {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(20 * time.Millisecond)
	}
	return true
}
