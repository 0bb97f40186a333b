// Package quota shares out the memory and the descriptors that the system allows the process.
// It reads each of the system's limits once, when that is first needed.
//
// It imports nothing of the project.
package quota

import (
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	// UsualBudget is the default memory budget where no limit calls for less.
	UsualBudget = 1 << 30
	leastBudget = 8 << 20
	// programBytes is for the program's code, the runtime and small buffers.
	programBytes = 64 << 20
	// unlimited is more memory than any machine has.
	unlimited = 1 << 46
)

// memory returns the bytes that the process can have before it is refused more, or is killed.
var memory = sync.OnceValue(func() int {
	limit := mappable()
	limit -= min(limit/2, uint64(runtime.GOMAXPROCS(0))*stackBytes)
	// Where the cgroup cannot be read, nothing is known of a limit.
	if inGroup, err := memlimit.FromCgroup(); err == nil {
		limit = min(limit, inGroup)
	}
	return int(limit)
})

// Whole returns the most bytes to decompress into one buffer where nothing else bounds
// them. They are then held twice at least, and a process that is refused memory ends.
func Whole() int { return max((memory()-programBytes)/4, leastBudget) }

// Budget returns the memory budget of a job or a call that is given none.
func Budget() int {
	soft := debug.SetMemoryLimit(-1) // a negative limit only asks
	return budgetWithin(min(memory(), int(soft)))
}

// budgetWithin leaves half of the memory to garbage, the page cache and the caller's own values.
func budgetWithin(limit int) int {
	return min(max((limit-programBytes)/2, leastBudget), UsualBudget)
}

// Descriptors are the shares of the limit on open files. Each is at least 1.
type Descriptors struct {
	// Connections counts those of all remote stores: busy, idle and being made.
	Connections int
	// Workers counts the goroutines that all calls start, each of which may hold a few files.
	Workers int
	// Cached counts the files that are kept open between calls.
	Cached int
	// Staged counts the unfinished shards that one stream keeps in files.
	Staged int
}

// Files returns the process's shares.
var Files = sync.OnceValue(func() Descriptors {
	shares := share(int(min(openFiles(), 1<<24)))
	// A worker that waits for a file also holds a thread. Their stacks get a quarter of what may be mapped.
	threads := max(mappable()/4/stackBytes, 1)
	shares.Workers = min(shares.Workers, int(threads))
	return shares
})

func share(limit int) Descriptors {
	const (
		// reserved is for the standard streams, the poller, records, locks and name lookups.
		reserved = 32
		// A worker holds at most an old object, its lock, its next value and their folder.
		perWorker = 4
	)
	eighth := max((limit-reserved)/8, 1)
	return Descriptors{
		Connections: 3 * eighth,
		Workers:     4 * eighth / perWorker,
		Cached:      eighth,
		Staged:      3 * eighth, // its workers then open few files of their own
	}
}
