package cli

import (
	"context"
	"io"
	"path/filepath"
	"strings"
	"testing"
)

// stuckPipe interrupts the command at its first read or write, which then never ends.
type stuckPipe struct {
	interrupt func()
	end       <-chan struct{}
}

func (p stuckPipe) Read([]byte) (int, error) {
	p.interrupt()
	<-p.end
	return 0, io.ErrClosedPipe
}

func (p stuckPipe) Write(b []byte) (int, error) { return p.Read(b) }

func TestInterruptEndsAWaitForAPipe(t *testing.T) {
	at := filepath.Join(t.TempDir(), "a")
	if run(t.Context(), []string{"create", at, "--shape", "9", "--dtype", "int8"}, nil, io.Discard, t.Output()) != exitDone {
		t.FailNow()
	}
	for _, args := range [][]string{{"put", at, "-"}, {"cat", at, "--format", "raw"}, {"verify", at}} {
		ctx, interrupt := context.WithCancel(t.Context())
		pipe := stuckPipe{interrupt, t.Context().Done()}
		var message strings.Builder
		if status := run(ctx, args, pipe, pipe, &message); status != exitFailed || !strings.HasPrefix(message.String(), "gozarr "+args[0]+": interrupted\n") {
			t.Errorf("%s: status %d: %s", args[0], status, &message)
		}
	}
}
