//go:build unix && !linux

package sweepexec

import (
	"crypto/rand"
	"os"
	"os/exec"
	"strconv"
	"strings"
)

// The mark is the name of an environment variable, so a process that clears its environment loses it.

const markPrefix = "GOZARR_SWEEP_"

func newMark() string { return markPrefix + rand.Text() }

func isMark(text string) bool { return strings.HasPrefix(text, markPrefix) }

func setMark(mark string) error { return os.Setenv(mark, "1") }

// startMarked starts cmd with the nth variant of the mark as well, and returns that.
func startMarked(cmd *exec.Cmd, mark string, n uint32) (string, error) {
	variant := mark + "_" + strconv.FormatUint(uint64(n), 10)
	cmd.Env = append(os.Environ(), variant+"=1")
	return variant, cmd.Start()
}

// marked returns the live processes that have the mark.
func marked(mark string) (pids []int) {
	ps := exec.Command("/bin/ps", "axeww", "-o", "pid=", "-o", "command=")
	ps.Env = []string{}
	listing, _ := ps.Output() // without it only the programs themselves are known
	for line := range strings.Lines(string(listing)) {
		number, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		pid, err := strconv.Atoi(number)
		if err == nil && pid > 0 && strings.Contains(rest, " "+mark+"=1") {
			pids = append(pids, pid)
		}
	}
	return pids
}

func executable() string {
	path, _ := os.Executable() // an empty path fails to start
	return path
}
