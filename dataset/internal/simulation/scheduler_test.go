package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing/synctest"
	"time"

	"github.com/gozarr/zarr/store"
)

// A fault is what befalls a process at one of its requests.
type fault int

const (
	noFault fault = iota
	killed
	// failed makes the request fail, and answerLost makes it succeed and report a failure.
	failed
	answerLost
	interrupted
	// stalled holds back all the requests of the process for a while. One that is cancelled meanwhile never arrives.
	stalled
	faults
)

var errInjected = errors.New("injected failure")

type process struct {
	sim    *simulation
	number int
	run    func(context.Context, store.Store) error
	cancel context.CancelFunc

	fault fault
	// untilFault counts down the requests before the fault.
	untilFault int
	// notBefore is when the process may make its next request.
	notBefore time.Time

	struck, dead, ended, wrote bool
	err                        error
}

type request struct {
	from    *process
	op, key string
	apply   func() error
	answer  chan error
}

// scheduler serves one request at a time, and only while every goroutine waits.
type scheduler struct {
	random *rand.Rand
	// latency is the time of one request. stickiness is the chance that the next is of the same process.
	latency    time.Duration
	stickiness float64
	trace      []func() string

	mu      sync.Mutex
	pending []*request
	wake    chan struct{}
}

func (s *scheduler) log(format string, args ...any) {
	s.trace = append(s.trace, func() string { return fmt.Sprintf(format, args...) })
}

func (s *scheduler) nudge() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (p *process) request(ctx context.Context, op, key string, apply func() error) error {
	s := &p.sim.scheduler
	if err := ctx.Err(); err != nil {
		return err
	}
	r := &request{p, op, key, apply, make(chan error, 1)}
	s.mu.Lock()
	s.pending = append(s.pending, r)
	s.mu.Unlock()
	s.nudge()
	select {
	case err := <-r.answer:
		return err
	case <-ctx.Done():
		s.remove(r)
		return ctx.Err()
	}
}

func (s *scheduler) remove(r *request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending = slices.DeleteFunc(s.pending, func(other *request) bool { return other == r })
}

// runAll returns once all the processes have ended.
func (s *scheduler) runAll(ctx context.Context, processes []*process, storeOf func(*process) store.Store) error {
	for _, p := range processes {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		p.cancel = cancel
		go func() {
			p.err = p.run(ctx, storeOf(p))
			p.ended = true
			s.nudge()
		}()
	}
	var last *process
	var overdue error
	for deadline := time.Now().Add(time.Hour); ; time.Sleep(s.latency) {
		synctest.Wait()
		if !slices.ContainsFunc(processes, func(p *process) bool { return !p.ended }) {
			return overdue
		}
		if time.Now().After(deadline) {
			overdue = errors.New("the jobs have not ended within an hour")
			for _, p := range processes {
				p.dead = true
			}
		}
		r := s.choose(last)
		if r == nil {
			select {
			case <-s.wake:
			case <-time.After(time.Second):
			}
			continue
		}
		last = r.from
		s.serve(r)
	}
}

func (s *scheduler) choose(last *process) *request {
	s.mu.Lock()
	defer s.mu.Unlock()
	ready := slices.DeleteFunc(slices.Clone(s.pending), func(r *request) bool { return time.Now().Before(r.from.notBefore) })
	slices.SortStableFunc(ready, func(a, b *request) int {
		return cmp.Or(a.from.number-b.from.number, cmp.Compare(a.key, b.key), cmp.Compare(a.op, b.op))
	})
	isOthers := func(r *request) bool { return r.from != last }
	if same := slices.DeleteFunc(slices.Clone(ready), isOthers); len(same) > 0 && s.random.Float64() < s.stickiness {
		ready = same
	}
	if len(ready) == 0 {
		return nil
	}
	return ready[s.random.IntN(len(ready))]
}

func (s *scheduler) serve(r *request) {
	p := r.from
	now := noFault
	// Faults strike mostly at changes, since the reads between two changes all meet one state.
	if r.op == "put" || r.op == "delete" || s.random.IntN(8) == 0 {
		p.untilFault--
	}
	if p.untilFault < 0 && !p.struck && p.fault != noFault {
		now = p.fault
		p.struck = true
		s.log("%d meets fault %d", p.number, now)
	}
	switch now {
	case stalled:
		p.notBefore = time.Now().Add(time.Duration(s.random.Int64N(int64(90 * time.Second))))
		return
	case interrupted:
		p.cancel()
		return
	case killed:
		p.dead = true
	default:
	}
	s.remove(r)
	if p.dead || now == failed {
		r.answer <- errInjected
		return
	}
	err := r.apply()
	s.log("%s  %d %s %s: %v", clock(time.Now()), p.number, r.op, r.key, err)
	if now == answerLost {
		err = errInjected
	}
	r.answer <- err
}

type clock time.Time

func (c clock) String() string { return time.Time(c).Format("04:05.000") }
