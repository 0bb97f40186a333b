package simulation

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/cryptotest"
	"testing/synctest"
	"time"

	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/store"
)

var (
	first     = flag.Uint64("first", 0, "the seed of the first schedule")
	schedules = flag.Uint64("schedules", 400, "how many schedules to run")
)

// handicap takes away what a safeguard relies on.
type handicap struct{ withoutOwners, withoutVersions bool }

type simulation struct {
	scheduler
	handicap
	t       *testing.T
	service *service
	onDisk  bool
	locks   map[string]*process
	// serial makes each array's values differ from all others.
	serial int
	// fills are the fill values other than zero. An array that has one begins with it.
	fills []int32

	// worlds are the states that the store may stand for. There are several while a job is unfinished.
	worlds []world
	// unlisted are the arrays whose creation has failed, perhaps before they reached the consolidated metadata.
	unlisted []string
	// resizing says that a resize has failed, perhaps before the consolidated metadata had its shapes.
	resizing bool
	// succeeded and struck count jobs and faults, to show that a run has tested something.
	succeeded, struck int
}

// simulate runs the schedule of a seed, and returns the first violation.
func simulate(t *testing.T, seed uint64, h handicap) (s *simulation, err error) {
	synctest.Test(t, func(t *testing.T) {
		cryptotest.SetGlobalRandom(t, seed)
		s = &simulation{handicap: h, t: t, locks: map[string]*process{}}
		s.random = rand.New(rand.NewPCG(seed, 0))
		s.wake = make(chan struct{}, 1)
		s.latency = pick(s, time.Millisecond, 20*time.Millisecond, 200*time.Millisecond)
		s.stickiness = pick(s, 0, 0.8, 0.98)
		s.onDisk = pick(s, true, false)
		s.service = newService(byGeneration)
		if !s.onDisk {
			s.service.version = pick[versioning](s, byGeneration, byContent)
		}
		s.worlds = []world{s.fill(s.service, pick(s, 3, 6), pick(s, true, false))}
		err = s.play()
	})
	return s, err
}

func (s *simulation) play() error {
	// A job that meets a fault alone must succeed when it is run again.
	alone := s.newJob()
	outcomes, err := s.round(true, alone)
	if err != nil {
		return err
	}
	unfinished := []*job{alone}
	if !outcomes[0].succeeded && outcomes[0].wrote && s.random.IntN(3) == 0 {
		if err := s.mustSucceed(alone, dataset.ErrMismatch, fs.ErrNotExist); err != nil {
			return err
		}
	}
	for range 1 + s.random.IntN(2) {
		jobs := []*job{s.newJob(), s.newJob()}
		if s.random.IntN(2) == 0 {
			jobs[0] = pick(s, unfinished...)
		}
		if src := jobs[0].source; src != nil && s.random.IntN(2) == 0 && (jobs[0].parts == 1 || !src.unversioned) {
			s.change(src)
		}
		if s.random.IntN(8) == 0 {
			jobs[1] = jobs[0]
		}
		if outcomes, err = s.round(true, jobs...); err != nil {
			return err
		}
		for _, o := range outcomes {
			if !o.succeeded && o.wrote {
				unfinished = append(unfinished, o.job)
			}
		}
	}
	// Whatever has been left, an overwrite clears it all.
	if err := s.mustSucceed(s.asCopy(&job{parts: 1, removes: true})); err != nil {
		return err
	}
	if keys := litter(s.service, s.worlds[0]); keys != nil {
		return fmt.Errorf("an overwrite has left %v", keys)
	}
	return nil
}

// mustSucceed runs a job with no fault and no rival. It may fail with an error of ifDone if its work is done.
func (s *simulation) mustSucceed(j *job, ifDone ...error) error {
	outcomes, err := s.round(false, j)
	if err != nil || outcomes[0].succeeded {
		return err
	}
	found, err := observe(s.t.Context(), s.service)
	isExcused := func(excuse error) bool { return errors.Is(outcomes[0].err, excuse) }
	if err == nil && found.copies == nil && found.appends == nil && slices.ContainsFunc(ifDone, isExcused) {
		return nil
	}
	return fmt.Errorf("with nothing in its way, the job failed: %w", errors.Join(outcomes[0].err, err))
}

// round runs some jobs side by side, and checks what they leave.
func (s *simulation) round(withFaults bool, jobs ...*job) ([]outcome, error) {
	var processes []*process
	for _, j := range jobs {
		again := j.runs > 0
		j.runs++
		for k := range j.parts {
			p := &process{sim: s, number: len(processes), notBefore: time.Now().Add(time.Duration(pick(s, 0, 0, 10, 100, 300)) * s.latency)}
			p.run = func(ctx context.Context, st store.Store) error { return j.run(ctx, st, k, again) }
			if withFaults && s.random.IntN(3) > 0 {
				p.fault = 1 + fault(s.random.IntN(int(faults-1)))
				p.untilFault = s.random.IntN(pick(s, 16, 48))
			}
			s.log("%d is: %s, again %v", p.number, j.name, again)
			processes = append(processes, p)
		}
	}
	err := s.runAll(s.t.Context(), processes, func(p *process) store.Store {
		if s.onDisk {
			return disk{bucket{p}}
		}
		return bucket{p}
	})
	if err != nil {
		return nil, err
	}
	found, err := observe(s.t.Context(), s.service)
	if err != nil {
		return nil, err
	}
	outcomes := make([]outcome, len(jobs))
	for i, j := range jobs {
		outcomes[i] = s.outcomeOf(j, processes[:j.parts], found)
		processes = processes[j.parts:]
	}
	if len(jobs) == 1 && jobs[0].resizes && outcomes[0].succeeded {
		s.resizing = false
	}
	s.resizing = s.resizing || slices.ContainsFunc(outcomes, func(o outcome) bool { return o.resizes && o.wrote && !o.succeeded })
	if s.resizing {
		found.listed = nil
	}
	var worlds []world
	for _, w := range s.worlds {
		worlds = append(worlds, inAnyOrder(w, outcomes)...)
	}
	s.worlds, err = found.explain(worlds, s.unlisted)
	return outcomes, err
}

func (s *simulation) outcomeOf(j *job, processes []*process, found *observation) outcome {
	// Parts that have all ended leave the copy unfinished if another job has removed the work of one.
	o := outcome{job: j, succeeded: j.parts == 1 || !slices.Contains(found.copies, j.target)}
	for _, p := range processes {
		s.log("%d has ended: %v", p.number, p.err)
		o.succeeded = o.succeeded && p.err == nil && !p.dead
		o.wrote = o.wrote || p.wrote
		o.err = errors.Join(o.err, p.err)
		if p.struck {
			s.struck++
		}
	}
	if o.succeeded {
		s.succeeded++
	}
	return o
}

// oneProcessor makes the jobs' own parallelism the same on every machine.
func oneProcessor(t *testing.T) {
	before := runtime.GOMAXPROCS(1)
	t.Cleanup(func() { runtime.GOMAXPROCS(before) })
}

func TestJobsLoseNothing(t *testing.T) {
	oneProcessor(t)
	var succeeded, struck uint64
	for seed := *first; seed < *first+*schedules; seed++ {
		s, err := simulate(t, seed, handicap{})
		if err != nil {
			var trace strings.Builder
			for _, line := range s.trace {
				fmt.Fprintln(&trace, line())
			}
			t.Fatalf("%s\nseed %d, on disk %v: %v", &trace, seed, s.onDisk, err)
		}
		succeeded += uint64(s.succeeded)
		struck += uint64(s.struck)
	}
	t.Logf("%d schedules, %d faults, %d jobs that succeeded", *schedules, struck, succeeded)
	if *schedules >= 100 && (succeeded < 2**schedules || struck < *schedules) {
		t.Error("too few jobs succeed, or too few faults strike, for the schedules to show much")
	}
}

func TestTheSimulationFindsAMissingSafeguard(t *testing.T) {
	oneProcessor(t)
	for _, h := range []handicap{{withoutOwners: true}, {withoutVersions: true}} {
		const most = 20000
		seed := uint64(0)
		for ; seed < most; seed++ {
			_, err := simulate(t, seed, h)
			if err != nil && strings.Contains(err.Error(), "allow") {
				t.Logf("%+v: seed %d: %.200v", h, seed, err)
				break
			}
		}
		if seed == most {
			t.Errorf("%+v: no wrong value in %d schedules", h, most)
		}
	}
}
