package slurm

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const completed = "COMPLETED"

// ended lists the states that a task does not leave.
var ended = []string{completed, "BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"}

// states holds the last known state of each task, since Slurm forgets a task
// some minutes after its end and accounting may not be set up.
type states map[string]string

// taskPattern matches a task's id and state, and not a cluster's name or a site's notice.
var taskPattern = regexp.MustCompile(`^\s*(\d+(?:_\S+)?) +([A-Z_]{2,})\b`)

// update takes lines of id and state, and reports whether any task has yet to end.
func (s states) update(lines string) (active bool) {
	for line := range strings.Lines(lines) {
		if match := taskPattern.FindStringSubmatch(line); match != nil {
			s[match[1]] = match[2]
			active = active || !slices.Contains(ended, match[2])
		}
	}
	return active
}

// tasks returns the ids of a job's tasks.
func (j Job) tasks() []string {
	if j.Parts == 0 {
		return []string{j.ID}
	}
	ids := make([]string, j.Parts)
	for i := range ids {
		ids[i] = fmt.Sprintf("%s_%d", j.ID, i)
	}
	return ids
}

func (s states) count(c Chain) (done, total int) {
	for _, job := range c {
		for _, id := range job.tasks() {
			if total++; s[id] == completed {
				done++
			}
		}
	}
	return done, total
}

// verdict judges a chain that has ended. If the last job succeeded then all did,
// since it starts only after the others have succeeded.
func (s states) verdict(c Chain) error {
	if done, total := s.count(c[len(c)-1:]); done == total {
		return nil
	}
	for _, job := range c {
		for _, id := range job.tasks() {
			if s[id] != completed && slices.Contains(ended, s[id]) {
				return fmt.Errorf("job %s (%s) ended as %s; its output, by default slurm-%s.out, says why", id, job.Name, s[id], id)
			}
		}
	}
	return fmt.Errorf("jobs %s left the queue, and were not seen to succeed", strings.Join(c.IDs(), ", "))
}
