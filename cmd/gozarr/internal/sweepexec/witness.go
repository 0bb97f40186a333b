package sweepexec

import (
	"io"
	"os/exec"
	"sync"
)

// witness tells whether a signal has been sent to the programs as a whole. It is a
// cat in their process group, which such a signal kills. A Go process hears of its
// own signals some time later, but a cat that echoes a byte had none before that.
//
// A nil witness, as on a system without cat, has seen nothing.
type witness struct {
	mu   sync.Mutex
	in   io.WriteCloser
	out  io.Reader
	cmd  *exec.Cmd
	done chan struct{}
}

// startWitness has ended called when the witness has ended.
func startWitness(ended func()) *witness {
	cmd := witnessCommand()
	if cmd == nil {
		return nil
	}
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil
	}
	out, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		return nil
	}
	w := &witness{in: in, out: out, cmd: cmd, done: make(chan struct{})}
	if w.signalled() { // it does not work, or this process has had the signal too
		_ = cmd.Wait()
		return nil
	}
	go func() {
		_ = cmd.Wait() // any end counts
		ended()
		close(w.done)
	}()
	return w
}

func (w *witness) signalled() bool {
	if w == nil {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	echo := []byte{'\n'}
	_, err := w.in.Write(echo)
	if err == nil {
		_, err = io.ReadFull(w.out, echo)
	}
	return err != nil
}

func (w *witness) stop() {
	if w != nil {
		_ = w.cmd.Process.Kill() // fails only if it has ended
		<-w.done
	}
}
