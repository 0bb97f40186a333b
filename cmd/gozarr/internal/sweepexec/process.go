package sweepexec

import (
	"context"
	"errors"
	"os/exec"
	"time"
)

var errTimeout = errors.New("timed out")

// process is the program of one cell.
type process struct {
	pid     int
	started time.Time
	// exited is closed once err says how the program has ended.
	exited chan struct{}
	err    error

	// expired and family are set only if there is a timeout.
	expired <-chan time.Time
	family  family
}

// start starts a program, which the caller must release. Only a positive timeout is one.
func (s *supervisor) start(args []string, stdout, stderr *output, timeout time.Duration) (_ *process, err error) {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdout = stdout.writer
	cmd.Stderr = stderr.writer
	p := &process{started: time.Now(), exited: make(chan struct{})}
	if timeout > 0 {
		p.family, err = s.startFamily(cmd)
		p.expired = time.After(timeout)
	} else {
		err = cmd.Start()
	}
	stdout.writer.Close()
	stderr.writer.Close()
	if err != nil {
		return nil, err
	}
	p.pid = cmd.Process.Pid
	s.setRunning(p.pid, true)
	go func() {
		p.err = cmd.Wait()
		s.setRunning(p.pid, false)
		close(p.exited)
	}()
	return p, nil
}

// wait returns how the program has ended. If ctx ends first, the program is left to
// finish. If its time is up first, it is ended, and the error is errTimeout.
func (p *process) wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-p.exited:
	case <-p.expired:
		p.end()
		return errTimeout
	}
	// A scheduler signals processes one by one, and may come to the program first.
	if hold := min(time.Since(p.started)/holdShare, maxHold); hold >= time.Millisecond {
		time.Sleep(hold)
	}
	return p.err
}

// end terminates the program and its descendants.
func (p *process) end() {
	p.family.end(func() []int {
		select {
		case <-p.exited:
			return nil
		default:
			return []int{p.pid}
		}
	})
}

func (p *process) release() { p.family.release() }
