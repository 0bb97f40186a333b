package slurm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

// Job is a step that was submitted.
type Job struct {
	Step
	ID string
	// Cluster is the one that knows the job, or "" for the local one.
	Cluster string
}

// Chain is jobs of which each starts once the one before has succeeded.
type Chain []Job

// Check reports why nothing could be submitted with these options for sbatch.
func Check(options []string) error {
	for _, option := range options {
		if !strings.HasPrefix(option, "-") {
			return fmt.Errorf("%q is not an option of sbatch; give one word such as --time=1:00:00", option)
		}
		if name, _, _ := strings.Cut(option, "="); name == "--array" || name == "--wrap" || strings.HasPrefix(name, "-a") {
			return fmt.Errorf("sbatch's option %s cannot be given, since it would replace the jobs' own", name)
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
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	var chain Chain
	for _, step := range steps {
		// An interrupted sbatch could leave a job whose id nobody knows.
		job, err := chain.submit(context.WithoutCancel(ctx), options, step, dir)
		if err == nil {
			chain = append(chain, job)
			err = ctx.Err()
		}
		if err != nil {
			return nil, errors.Join(err, chain.cancel(ctx))
		}
	}
	return chain, nil
}

// submit queues a step to follow the chain, and to run in the folder dir.
func (c Chain) submit(ctx context.Context, options []string, step Step, dir string) (Job, error) {
	// Of two equal options the last counts, so the chain's own follow the user's.
	args := append([]string{"--job-name=" + step.Name, "--open-mode=append"}, options...)
	args = append(args, "--parsable", "--requeue", "--kill-on-invalid-dep=yes")
	args = append(args, exportOption(options, step.Env)...)
	if step.Parts > 0 {
		args = append(args, fmt.Sprintf("--array=0-%d", step.Parts-1))
	}
	if len(c) > 0 {
		args = c.onCluster(append(args, "--dependency=afterok:"+c[len(c)-1].ID)...)
	}
	cmd := command(ctx, "sbatch", args...)
	cmd.Env = append(cmd.Env, step.Env...)
	cmd.Stdin = strings.NewReader(step.script(dir))
	out, err := output(cmd)
	if err != nil {
		return Job{}, err
	}
	id, cluster, err := parseSubmitted(out)
	return Job{Step: step, ID: id, Cluster: cluster}, err
}

// onCluster adds to args the cluster that took the first job. The user may have
// offered several, but an id means something only on one.
func (c Chain) onCluster(args ...string) []string {
	if c[0].Cluster == "" {
		return args
	}
	return append(args, "--clusters="+c[0].Cluster)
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
	_, err := output(command(ctx, "scancel", append(c.onCluster(), c.IDs()...)...))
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
		out, err := c.ask(ctx, "squeue", "--all", "--array", "--states=all", "--format=%i %T")
		// squeue refuses a single id that the controller has forgotten.
		if err != nil && !strings.Contains(err.Error(), "Invalid job id") {
			misses++
			if misses >= maxMisses && ctx.Err() == nil {
				return fmt.Errorf("lost sight of jobs %s, which may still run: %w", strings.Join(c.IDs(), ", "), err)
			}
			continue
		}
		misses = 0
		active := seen.update(out)
		if !active && seen.verdict(c) != nil {
			// The controller forgets a task soon after its end. Accounting, if it is set up, does not.
			out, _ = c.ask(ctx, "sacct", "--allocations", "--parsable2", "--delimiter= ", "--format=JobID,State")
			seen.update(out)
		}
		report(seen.count(c))
		if !active {
			return seen.verdict(c)
		}
	}
}

// ask returns what squeue or sacct says of the jobs.
func (c Chain) ask(ctx context.Context, program string, args ...string) (string, error) {
	args = append(args, "--noheader", "--jobs="+strings.Join(c.IDs(), ","))
	return output(command(ctx, program, c.onCluster(args...)...))
}
