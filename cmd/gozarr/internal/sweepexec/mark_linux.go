package sweepexec

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// The mark is a huge random number as the soft limit on file locks, which Linux
// passes on to children but does not enforce. Unlike a variable, it survives
// "env -i" and a change of title, and does not travel to jobs that a program submits.

func newMark() string { return strconv.FormatUint(1<<62|rand.Uint64N(1<<62), 10) }

// isMark is false for the limits that processes have for other reasons.
func isMark(text string) bool {
	n, err := strconv.ParseUint(text, 10, 64)
	return err == nil && n>>62 == 1 && n != math.MaxInt64
}

func setMark(mark string) error {
	self, err := os.Readlink("/proc/self")
	if err != nil || self != strconv.Itoa(os.Getpid()) {
		return errors.New("/proc does not list this namespace's processes")
	}
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_LOCKS, &limit); err != nil {
		return err
	}
	limit.Cur, err = strconv.ParseUint(mark, 10, 64)
	if err != nil {
		return err
	}
	return unix.Setrlimit(unix.RLIMIT_LOCKS, &limit)
}

// marked returns the live processes that have the mark.
func marked(mark string) (pids []int) {
	seen := map[int]bool{}
	// A process may fork and exit between the listing and the look at it, so the listing is repeated.
	for range 3 {
		entries, _ := os.ReadDir("/proc") // setMark has checked it
		for _, entry := range entries {
			pid, err := strconv.Atoi(entry.Name())
			if err != nil || seen[pid] {
				continue
			}
			seen[pid] = true
			if hasMark("/proc/"+entry.Name(), mark) {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

func hasMark(process, mark string) bool {
	limits, _ := os.ReadFile(process + "/limits") // it may have ended
	_, locks, _ := bytes.Cut(limits, []byte("Max file locks"))
	if !bytes.HasPrefix(bytes.TrimSpace(locks), []byte(mark+" ")) {
		return false
	}
	status, err := os.ReadFile(process + "/status")
	isZombie := bytes.Contains(status, []byte("\nState:\tZ")) && bytes.Contains(status, []byte("\nThreads:\t1\n"))
	return err == nil && !isZombie
}

// executable names this program even if its file has been replaced.
func executable() string { return "/proc/self/exe" }
