package slurm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// Job is a step that was submitted.
type Job struct {
	Step
	ID string
}

// Chain is jobs of which each starts once the one before has succeeded.
type Chain []Job

// Check reports why nothing could be submitted with these options for sbatch.
func Check(options []string) error {
	for _, option := range options {
		if !strings.HasPrefix(option, "-") {
			return fmt.Errorf("%q is not an option of sbatch; give one word such as --time=1:00:00", option)
		}
	}
	if _, err := exec.LookPath("sbatch"); err != nil {
		return fmt.Errorf("this machine cannot submit to Slurm: %w", err)
	}
	return nil
}

// Submit queues the steps, giving options to each call of sbatch. If one is
// refused, those before it are cancelled.
func Submit(ctx context.Context, options []string, steps ...Step) (Chain, error) {
	if err := Check(options); err != nil {
		return nil, err
	}
	var chain Chain
	for _, step := range steps {
		// Of two equal options the last counts, so the chain's own follow the user's.
		args := append([]string{"--job-name=" + step.Name, "--open-mode=append"}, options...)
		args = append(args, "--parsable", "--requeue", "--kill-on-invalid-dep=yes")
		if step.Parts > 0 {
			args = append(args, fmt.Sprintf("--array=0-%d", step.Parts-1))
		}
		if len(chain) > 0 {
			args = append(args, "--dependency=afterok:"+chain[len(chain)-1].ID)
		}
		// An interrupted sbatch could leave a job whose id nobody knows.
		out, err := call(context.WithoutCancel(ctx), step.script(), "sbatch", args...)
		id, _, _ := strings.Cut(strings.TrimSpace(out), ";")
		if _, notNumber := strconv.ParseUint(id, 10, 64); err == nil && notNumber != nil {
			err = fmt.Errorf("sbatch printed %q, not a job id", out)
		}
		if err == nil {
			chain, err = append(chain, Job{step, id}), ctx.Err()
		}
		if err != nil {
			return nil, errors.Join(err, chain.cancel(ctx))
		}
	}
	return chain, nil
}

func call(ctx context.Context, input, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", program, err, strings.TrimSpace(stderr.String()))
	}
	return string(out), nil
}

// IDs returns the jobs' ids.
func (c Chain) IDs() []string {
	ids := make([]string, len(c))
	for i, job := range c {
		ids[i] = job.ID
	}
	return ids
}

func (c Chain) cancel(ctx context.Context) error {
	if len(c) == 0 {
		return nil
	}
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer stop()
	_, err := call(ctx, "", "scancel", c.IDs()...)
	return err
}

// The pause between two looks at the queue grows, to spare the controller.
const (
	firstPause = 200 * time.Millisecond
	maxPause   = 15 * time.Second
	// maxMisses is how many looks in a row may fail.
	maxMisses = 10
)

// Wait returns once no task is left, with an error unless the last job
// succeeded. It reports how many tasks are done. If ctx ends, it cancels the jobs.
func (c Chain) Wait(ctx context.Context, report func(done, total int)) error {
	seen, misses := states{}, 0
	for pause := firstPause; ; pause = min(pause+pause/10, maxPause) {
		select {
		case <-ctx.Done():
			return errors.Join(ctx.Err(), c.cancel(ctx))
		case <-time.After(pause):
		}
		out, err := call(ctx, "", "squeue", "--noheader", "--array", "--states=all", "--format=%i %T", "--jobs="+strings.Join(c.IDs(), ","))
		if err != nil {
			if misses++; misses >= maxMisses && ctx.Err() == nil {
				return fmt.Errorf("lost sight of jobs %s, which may still run: %w", strings.Join(c.IDs(), ", "), err)
			}
			continue
		}
		misses = 0
		active := seen.update(out)
		done, total := seen.count(c)
		if report(done, total); !active {
			return seen.verdict(c)
		}
	}
}
