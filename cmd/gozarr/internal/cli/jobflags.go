package cli

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gozarr/zarr/cmd/gozarr/internal/slurm"
)

// share is part k, counted from 0, of n. The zero share means that none was given.
type share struct{ k, n int }

func parseShare(text string) (share, error) {
	before, after, _ := strings.Cut(text, "/")
	k, kErr := strconv.Atoi(before)
	n, nErr := strconv.Atoi(after)
	if kErr != nil || nErr != nil || k < 0 || k >= n {
		return share{}, errors.New("give K/N with K from 0 to N-1, such as 0/8")
	}
	return share{k, n}, nil
}

func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, errors.New("give a number above zero")
	}
	return n, nil
}

// jobFlags spread a command's work over many machines.
type jobFlags struct {
	part share
	// slurm is the number of parts to submit, or 0.
	slurm   int
	options []string
	detach  bool
}

func (j *jobFlags) add(cmd *cobra.Command) {
	addFlag(cmd, &j.part, "part", "K/N", "do only share K, counted from 0, of N", parseShare)
	addFlag(cmd, &j.slurm, "slurm", "N", "submit the work to Slurm in N parts, and wait for it", parseCount)
	cmd.Flags().StringArrayVar(&j.options, "slurm-option", nil, "pass `OPTION` to sbatch, as in --slurm-option=--time=1:00:00; may be repeated")
	cmd.Flags().BoolVar(&j.detach, "slurm-detach", false, "print the ids of the submitted jobs, and do not wait")
	offer(cmd, "part")
	offer(cmd, "slurm")
	offer(cmd, "slurm-option")
}

// check refuses flags that do not go together, and a submission that cannot work.
func (j *jobFlags) check() error {
	switch {
	case j.slurm > 0 && j.part.n > 0:
		return usagef("--slurm gives each worker its --part; use one of the two")
	case j.slurm > 0:
		return slurm.Check(j.options)
	case j.options != nil || j.detach:
		return usagef("--slurm-option and --slurm-detach need --slurm N")
	}
	return nil
}

// workerStep returns a single job that runs this command line again, without
// the Slurm flags and those named in omit. Add flags to its Head, and set its
// Parts to make it an array whose tasks get --part.
func workerStep(cmd *cobra.Command, omit ...string) (slurm.Step, error) {
	self, err := os.Executable()
	if err != nil {
		return slurm.Step{}, err
	}
	path := strings.Fields(cmd.CommandPath())
	head := append([]string{self}, path[1:]...)
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if strings.HasPrefix(f.Name, "slurm") || slices.Contains(omit, f.Name) {
			return
		}
		values := []string{f.Value.String()}
		if list, ok := f.Value.(cobra.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			head = append(head, "--"+f.Name+"="+value)
		}
	})
	tail := cmd.Flags().Args()
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		tail = slices.Concat(tail[:dash], []string{"--"}, tail[dash:])
	}
	// Clipped, so that steps made from one by append do not share memory.
	return slurm.Step{Name: strings.Join(path, "-"), Head: slices.Clip(head), Tail: tail}, nil
}

// submit queues the steps as a chain and, unless told to detach, follows it to its end.
func (j *jobFlags) submit(cmd *cobra.Command, steps ...slurm.Step) error {
	// Slurm keeps a job's script, and every user of a node sees a worker's arguments.
	for i := range steps {
		step := &steps[i]
		step.Head, step.Env = hideSecrets(step.Head, step.Env)
		step.Tail, step.Env = hideSecrets(step.Tail, step.Env)
	}
	chain, err := slurm.Submit(cmd.Context(), j.options, steps...)
	if err != nil {
		return err
	}
	if j.detach {
		_, err := cmd.OutOrStdout().Write([]byte(strings.Join(chain.IDs(), "\n") + "\n"))
		return err
	}
	for _, job := range chain {
		notef(cmd, "submitted %s as job %s", job.Name, job.ID)
	}
	// The wait may take hours, so a log file gets a line where a terminal gets a bar.
	bar, logged := startProgress(cmd, "tasks", inItems), 0
	defer bar.stop()
	return chain.Wait(cmd.Context(), func(done, total int) {
		bar.set(int64(done), int64(total))
		if done > logged && !isTerminal(cmd.ErrOrStderr()) {
			logged = done
			notef(cmd, "%d of %d tasks are done", done, total)
		}
	})
}
