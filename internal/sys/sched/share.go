package sched

import "github.com/gozarr/zarr/internal/sys/quota"

// Loop runs task(0) to task(n-1) with the promises of [Group.For].
type Loop = func(n int, task func(i int) error) error

// Share is For for a task that has a turn to compute, and cuts that computation into pieces.
// Others join only while they can compute at once, so nobody waits for a turn. A piece
// must not take a turn or start a loop, and may wait only for earlier pieces.
func (g *Group) Share(n int, task func(i int) error) (err error) {
	l := &loop{group: g, n: int64(n), task: task, inTurn: true}
	defer func() { err = l.finish() }()
	l.work()
	return nil
}

// tryGrowInTurn starts a worker that has a turn of its own, or else a helper.
func (l *loop) tryGrowInTurn() {
	g := l.group
	switch {
	case g.tryAddComputingWorker():
		l.started.Go(func() {
			defer g.EndCompute()
			l.assist()
		})
	case g.tryAddHelper():
		l.started.Go(func() {
			defer g.removeHelper()
			l.workCatching()
		})
	}
}

// tryAddComputingWorker is tryAddWorker and BeginCompute, if neither has to wait.
func (g *Group) tryAddComputingWorker() bool {
	if g.computing != nil {
		select {
		case g.computing <- struct{}{}:
		default:
			return false
		}
	}
	if g.tryAddWorker() {
		return true
	}
	g.EndCompute()
	return false
}

// tryAddHelper counts one of Limits.Helpers, if any is left.
func (g *Group) tryAddHelper() bool {
	spare := g.spareHelpers.Load()
	if spare == 0 || g.sharesProcessors && busy.Load() >= processors.Load() {
		return false
	}
	// A helper opens no file, but it may hold a thread.
	started := assistants.Add(1)
	if int(started) > quota.Files().Workers || !g.spareHelpers.CompareAndSwap(spare, spare-1) {
		assistants.Add(-1)
		return false
	}
	if g.sharesProcessors {
		busy.Add(1)
	}
	return true
}

func (g *Group) removeHelper() {
	if g.sharesProcessors {
		busy.Add(-1)
	}
	g.spareHelpers.Add(1)
	assistants.Add(-1)
}
