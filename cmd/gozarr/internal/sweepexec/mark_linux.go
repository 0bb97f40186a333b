package sweepexec

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// The mark is a huge random number as the soft limit on file locks, which Linux
// passes on to children but does not enforce. Unlike a variable, it survives
// "env -i" and a change of title, and does not travel to jobs that a program submits.
// Its low bits are zero, except in the variant for one program.

const programBits = 1<<31 - 1

func newMark() string { return strconv.FormatUint(1<<62|rand.Uint64N(1<<62-1<<31)&^programBits, 10) }

// starting keeps the limit as it is until a program has inherited it.
var starting sync.Mutex

// startMarked starts cmd with the nth variant of the mark, and returns that. A child gets its
// limits from its parent: to set one afterwards would miss the descendants that it starts first.
func startMarked(cmd *exec.Cmd, mark string, n uint32) (string, error) {
	base, err := strconv.ParseUint(mark, 10, 64)
	if err != nil {
		return "", err
	}
	variant := strconv.FormatUint(base+1+uint64(n%programBits), 10)
	starting.Lock()
	defer starting.Unlock()
	if err := setLimit(variant); err != nil {
		return "", err
	}
	return variant, cmd.Start()
}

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
	return setLimit(mark)
}

func setLimit(mark string) error {
	var limit unix.Rlimit
	err := unix.Getrlimit(unix.RLIMIT_LOCKS, &limit)
	if err != nil {
		return err
	}
	limit.Cur, err = strconv.ParseUint(mark, 10, 64)
	if err != nil {
		return err
	}
	return unix.Setrlimit(unix.RLIMIT_LOCKS, &limit)
}

// marked returns the live processes that have the mark, or a variant of it.
func marked(mark string) (pids []int) {
	wanted, err := strconv.ParseUint(mark, 10, 64)
	if err != nil {
		return nil
	}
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
			if hasMark("/proc/"+entry.Name(), wanted) {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

func hasMark(process string, mark uint64) bool {
	limits, _ := os.ReadFile(process + "/limits") // it may have ended
	_, locks, _ := bytes.Cut(limits, []byte("Max file locks"))
	soft, _, _ := bytes.Cut(bytes.TrimSpace(locks), []byte(" "))
	if n, err := strconv.ParseUint(string(soft), 10, 64); err != nil || n != mark && n&^programBits != mark {
		return false
	}
	status, err := os.ReadFile(process + "/status")
	isZombie := bytes.Contains(status, []byte("\nState:\tZ")) && bytes.Contains(status, []byte("\nThreads:\t1\n"))
	return err == nil && !isZombie
}

// executable names this program even if its file has been replaced.
func executable() string { return "/proc/self/exe" }
