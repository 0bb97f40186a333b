package ucx

import (
	"context"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gozarr/zarr/transfer/ucx/internal/ucp"
)

const (
	// spinTime is how long a call polls before it sleeps: about what waking it would cost.
	spinTime = 50 * time.Microsecond
	// napTime is the pause between looks at a worker that cannot be waited for.
	napTime = time.Millisecond
	// standByTime is how long after a call the goroutine takes over, unless one sleeps.
	standByTime = 5 * time.Millisecond
	// longestSleep bounds the delay from an event that a transport does not announce.
	longestSleep = 200 * time.Millisecond
)

// loop drives a worker, which does nothing by itself.
//
// A call that waits polls the worker for a moment, since that is fastest. Then
// it sleeps, and leaves the worker to a goroutine that waits for its events.
// That goroutine also answers the peer between calls.
type loop struct {
	// mu guards the worker, the fields below, and those of the loop's owner.
	// Every method but init is called with it held.
	mu     sync.Mutex
	worker *ucp.Worker
	events *os.File
	// collect takes in what the worker has done, and reports whether there was anything.
	collect func() bool

	sleepers []*sleeper
	polling  bool          // a call is polling
	polled   atomic.Bool   // a call has polled since the goroutine last looked
	stopped  bool          // the goroutine is to return, and calls are not to poll
	kick     chan struct{} // ends the goroutine's nap
	armed    bool          // the goroutine waits for events
}

// sleeper is a call that waits until done reports true.
type sleeper struct {
	done func() bool
	wake chan struct{}
}

func (l *loop) init(c ucp.Context, collect func() bool) (err error) {
	l.collect, l.kick = collect, make(chan struct{}, 1)
	if l.worker, err = c.NewWorker(); err != nil {
		return err
	}
	if l.events, err = openEvents(l.worker.EventFD); err != nil {
		l.worker.Destroy()
	}
	return err
}

func (l *loop) destroy() {
	_ = l.events.Close() // nothing was written to it
	l.worker.Destroy()
	l.worker = nil
	l.announce()
}

// step polls once, and reports whether anything happened.
func (l *loop) step() bool {
	progressed := l.worker.Progress()
	if l.collect() {
		l.announce()
		return true
	}
	return progressed
}

// drain takes in what has arrived. It stops after more steps than a peer can have queued, in case that never pauses.
func (l *loop) drain() {
	for range 1 << 12 {
		if !l.step() {
			return
		}
	}
}

// announce wakes the calls whose wait is over.
func (l *loop) announce() {
	l.sleepers = slices.DeleteFunc(l.sleepers, func(s *sleeper) bool {
		if !s.done() {
			return false
		}
		close(s.wake)
		return true
	})
}

// await waits until done reports true or ctx ends. It first polls for as long as spin.
func (l *loop) await(ctx context.Context, spin time.Duration, done func() bool) error {
	if !done() && !l.polling {
		l.poll(ctx, spin, done)
	}
	for !done() {
		if err := ctx.Err(); err != nil {
			return err
		}
		s := &sleeper{done, make(chan struct{})}
		l.sleepers = append(l.sleepers, s)
		if !l.polling {
			l.rouse()
		}
		l.mu.Unlock()
		select {
		case <-s.wake:
		case <-ctx.Done():
		}
		l.mu.Lock()
		l.sleepers = slices.DeleteFunc(l.sleepers, func(other *sleeper) bool { return other == s })
	}
	return nil
}

func (l *loop) poll(ctx context.Context, spin time.Duration, done func() bool) {
	l.polling = true
	l.polled.Store(true)
	for start := time.Now(); !l.stopped; {
		progressed := l.step()
		if progressed {
			start = time.Now()
		}
		if done() || ctx.Err() != nil || time.Since(start) > spin {
			break
		}
		l.mu.Unlock() // for other calls to start their requests
		if !progressed {
			yield()
		}
		l.mu.Lock()
	}
	l.polling = false
	if len(l.sleepers) > 0 {
		l.rouse()
	}
}

// rouse makes the goroutine look at the worker.
func (l *loop) rouse() {
	if l.armed {
		l.armed = false
		l.worker.Signal()
	}
	select {
	case l.kick <- struct{}{}:
	default:
	}
}

func (l *loop) stop() {
	l.stopped = true
	l.rouse()
}

// run is the goroutine's work, until stop. While paused reports true, it leaves the worker alone.
func (l *loop) run(paused func() bool) {
	for refusals := 0; !l.stopped; {
		switch {
		case l.polling || l.polled.Load() && len(l.sleepers) == 0:
			l.standBy()
		case paused():
			l.nap(longestSleep)
		case l.step():
			refusals = 0
			l.mu.Unlock() // for calls to get their turn
			l.mu.Lock()   //nolint:staticcheck // see the line above
		case l.stopped:
		case l.sleep():
			refusals = 0
		default:
			// A transport has no event for room in the peer's queue.
			refusals++
			if refusals > 100 {
				l.nap(napTime)
			}
		}
	}
}

// standBy waits while calls drive the worker. Arming it, or even taking the lock, would slow them.
func (l *loop) standBy() {
	l.mu.Unlock()
	defer l.mu.Lock()
	for l.polled.Store(true); l.polled.Swap(false); {
		select {
		case <-l.kick:
			return
		case <-time.After(standByTime):
		}
	}
}

func (l *loop) nap(d time.Duration) {
	l.mu.Unlock()
	defer l.mu.Lock()
	select {
	case <-l.kick:
	case <-time.After(d):
	}
}

// sleep waits for the worker's next event. It reports false if the worker would not let it.
func (l *loop) sleep() (slept bool) {
	if !l.worker.Arm() {
		return false
	}
	l.armed = true
	l.mu.Unlock()
	raw, err := l.events.SyscallConn()
	if err == nil && l.events.SetReadDeadline(time.Now().Add(longestSleep)) == nil {
		_ = raw.Read(func(fd uintptr) bool { // a timeout is as good as an event
			ready := readable(fd)
			slept = slept || !ready
			return ready
		})
	}
	l.mu.Lock()
	l.armed = false
	return slept
}

// finish polls after stop, until done reports true or the deadline passes. It reports which.
func (l *loop) finish(deadline time.Time, done func() bool) bool {
	for start := time.Now(); ; {
		switch progressed := l.step(); {
		case done():
			return true
		case time.Now().After(deadline):
			return false
		case progressed:
			start = time.Now()
		case time.Since(start) > spinTime:
			l.nap(napTime)
		}
	}
}

// awaitEnd waits until the worker is destroyed.
func (l *loop) awaitEnd() {
	_ = l.await(context.Background(), 0, func() bool { return l.worker == nil }) // fails only with its context
}
