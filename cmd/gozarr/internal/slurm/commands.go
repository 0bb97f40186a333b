package slurm

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

// ignoredVariables begin the names of the user's defaults that would defeat a
// chain. The filters of squeue and scancel apply even to jobs named by id. The
// two for sbatch would make a single job an array, and wait for each job's end.
var ignoredVariables = []string{"SQUEUE_", "SCANCEL_", "SACCT_", "SBATCH_ARRAY_INX=", "SBATCH_WAIT="}

// command returns a call of one of Slurm's programs. sbatch hands its
// environment on to the job, so only its own variables are taken from it.
func command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		ignored := slices.ContainsFunc(ignoredVariables, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
		return ignored && strings.HasPrefix(variable, strings.ToUpper(program)+"_")
	})
	return cmd
}

func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", cmd.Args[0], err, strings.TrimSpace(stderr.String()))
	}
	return string(out), nil
}

// submittedPattern also matches sbatch's sentence, which a site's wrapper may print in spite of --parsable.
var submittedPattern = regexp.MustCompile(`^(?:Submitted batch job )?(\d+)(?:(?:;| on cluster )(\S+))?$`)

// parseSubmitted finds the job's id in what sbatch printed, among any lines of
// the site's own. cluster is "" for the local one.
func parseSubmitted(out string) (id, cluster string, err error) {
	for _, line := range slices.Backward(strings.Split(out, "\n")) {
		if match := submittedPattern.FindStringSubmatch(strings.TrimSpace(line)); match != nil {
			return match[1], match[2], nil
		}
	}
	return "", "", fmt.Errorf("sbatch printed %q, not a job id", out)
}

// exportOption returns the option that makes sbatch hand the variables of env
// to the job, where the user has narrowed what it exports. It shows only their names.
func exportOption(options, env []string) []string {
	exported := os.Getenv("SBATCH_EXPORT")
	for _, option := range options {
		if list, ok := strings.CutPrefix(option, "--export="); ok {
			exported = list
		}
	}
	names := strings.Split(exported, ",")
	if len(env) == 0 || exported == "" || strings.EqualFold(names[0], "ALL") {
		return nil
	}
	if strings.EqualFold(exported, "NONE") || strings.EqualFold(exported, "NIL") {
		names = nil
	}
	for _, variable := range env {
		name, _, _ := strings.Cut(variable, "=")
		names = append(names, name)
	}
	return []string{"--export=" + strings.Join(names, ",")}
}
