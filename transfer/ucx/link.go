package ucx

import (
	"maps"
	"runtime"
	"slices"
	"time"

	"github.com/gozarr/zarr/internal/sys/mem"
)

// link is what an endpoint knows of the means by which it is connected.
type link struct {
	surveyed   bool
	transports []string
	socket     *socket // nil if there is none
	released   bool    // the connection is being ended
	// exposed holds the copies whose Send has not returned, and which the peer may pull.
	exposed map[*mem.Scratch]struct{}
}

func newLink() link { return link{exposed: map[*mem.Scratch]struct{}{}} }

// survey learns of the link. The peer's messages may come while the transports are not yet known to be final.
func (e *Endpoint) survey() {
	if e.surveyed || !e.connected.Done() && e.received == 0 || e.worker.Failure != nil {
		return
	}
	e.surveyed, e.transports = e.connected.Done(), e.worker.Transports()
	if local, remote, err := e.worker.Addresses(); err == nil && e.socket == nil {
		e.socket = findSocket(local, remote)
	}
}

// pulls reports whether each end surely reads large messages from the other's memory.
func (e *Endpoint) pulls() bool {
	e.survey()
	return slices.ContainsFunc(e.transports, func(name string) bool {
		return name == "cma" || name == "knem" || name == "xpmem"
	})
}

// mayRead reports whether the peer might read this process's memory, by RDMA too.
func (e *Endpoint) mayRead() bool {
	e.survey()
	return len(e.transports) == 0 || slices.ContainsFunc(e.transports, func(name string) bool {
		return name != "tcp" && name != "sysv" && name != "posix"
	})
}

// stands reports whether the peer has not disconnected, as of now.
func (e *Endpoint) stands() bool {
	return !e.released && e.worker.Failure == nil && (e.socket == nil || e.socket.stands())
}

// letGo comes before the disconnection. It fails the requests that are left, which UCX does not do
// if the peer has turned off the handling of failures: 1.13 then aborts. It keeps the exposed copies
// until the peer has noticed.
func (e *Endpoint) letGo(orderly bool) {
	unfinished := !orderly && len(e.requests) > 0 && e.worker.Failure == nil
	if unfinished {
		e.survey()
	}
	s := e.socket
	e.surveyed, e.socket, e.released = true, nil, true
	if unfinished && s != nil {
		s.hangUp()
		e.finish(time.Now().Add(stepPatience), func() bool { return e.worker.Failure != nil })
	}
	switch copies := maps.Clone(e.exposed); {
	case s == nil:
	case unfinished && len(copies) > 0 && !e.readsEnd():
		go keep(copies, s)
	default:
		s.close()
	}
}

// keep holds copies while the peer may pull them.
func keep(copies map[*mem.Scratch]struct{}, s *socket) {
	for waiting := true; waiting; time.Sleep(longestSleep) {
		waiting = s.unanswered()
	}
	s.close()
	runtime.KeepAlive(copies)
}
