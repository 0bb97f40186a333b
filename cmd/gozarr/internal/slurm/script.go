// Package slurm submits a chain of job arrays to Slurm and follows it.
// It knows nothing of Zarr, and imports none of the library's public packages.
package slurm

import (
	"fmt"
	"strings"
)

// Step is one job of a chain.
type Step struct {
	Name string
	// Parts is the size of the job array, or 0 for a single job.
	Parts int
	// The command is Head, then "--part K/N" in an array, then Tail.
	Head, Tail []string
	// Env has variables for the command, as NAME=VALUE. Their values are in no
	// script and no list of arguments.
	Env []string
}

// scriptFormat takes the folder, the command and the job's id.
//
// Slurm requeues a job when its node fails but not when its process dies, so
// the script does that: three times after a signal, and once after any other
// failure. It looks at the state first, so as not to revive a cancelled job.
// The user's filters for squeue, and choice of cluster, would hide the job from that.
const scriptFormat = `#!/bin/sh
cd %s || exit
%s
status=$?
[ "$status" -eq 0 ] && exit 0
job=%s
unset SLURM_CLUSTERS $(env | sed -n 's/^\(SQUEUE_[A-Z0-9_]*\)=.*/\1/p')
restarts=1
[ "$status" -gt 128 ] && restarts=3
if [ "${SLURM_RESTART_COUNT:-0}" -lt "$restarts" ] && [ "$(squeue --all --noheader --jobs="$job" --format=%%T)" = RUNNING ]; then
  echo "the worker ended with status $status; requeueing job $job" >&2
  scontrol requeue "$job" && sleep 60
fi
exit "$status"
`

func (s Step) script(dir string) string {
	words, job := quote(s.Head), `"$SLURM_JOB_ID"`
	if s.Parts > 0 {
		words = append(words, fmt.Sprintf(`--part "$SLURM_ARRAY_TASK_ID/%d"`, s.Parts))
		// One task shares its plain id with the whole array.
		job = `"${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"`
	}
	return fmt.Sprintf(scriptFormat, quote([]string{dir})[0], strings.Join(append(words, quote(s.Tail)...), " "), job)
}

// quote makes each word mean itself to the shell. It also parts a carriage
// return from a line feed, since sbatch refuses a script that has the pair.
func quote(words []string) []string {
	escape := strings.NewReplacer("'", `'\''`, "\r", "\r''")
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + escape.Replace(word) + "'"
	}
	return quoted
}
