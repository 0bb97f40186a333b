package slurm

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr/internal/testing/testenv"
)

// fakeSlurm puts shell scripts first on PATH, each under the name of a command.
func fakeSlurm(t *testing.T, scripts map[string]string) {
	shell, dir := testenv.Program(t, "sh"), t.TempDir()
	for name, script := range scripts {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("#!"+shell+"\n"+script+"\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
}

func TestChainOnAnotherClusterWithTheUsersDefaults(t *testing.T) {
	const onFar = `case "$*" in *--clusters=far*) ;; *) exit 1;; esac; `
	fakeSlurm(t, map[string]string{
		"sbatch": `[ -z "$SBATCH_ARRAY_INX" ] && [ -n "$SBATCH_ACCOUNT" ] || exit 1; echo "Checking allocation 3"
			case "$*" in *afterok:7*) ` + onFar + `echo "8;far";; *) echo "7;far";; esac`,
		"squeue":  onFar + `echo "CLUSTER: far"; [ -n "$SQUEUE_PARTITION" ] || printf '7 COMPLETED\n8 COMPLETED\n'`,
		"scancel": onFar + `[ -z "$SCANCEL_STATE" ]`,
		"sacct":   "exit 1",
	})
	for _, name := range []string{"SBATCH_ARRAY_INX", "SBATCH_ACCOUNT", "SQUEUE_PARTITION", "SCANCEL_STATE"} {
		t.Setenv(name, "x")
	}
	chain, err := Submit(t.Context(), []string{"--clusters=near,far"}, Step{}, Step{})
	if err != nil {
		t.Fatal(err)
	}
	if err := chain.Wait(t.Context(), func(int, int) {}); err != nil {
		t.Error(err)
	}
	if err := chain.cancel(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestForgottenJobIsFoundInAccounting(t *testing.T) {
	fakeSlurm(t, map[string]string{"squeue": "echo Invalid job id specified >&2; exit 1", "sacct": "echo 7 COMPLETED"})
	if err := (Chain{{ID: "7"}}).Wait(t.Context(), func(int, int) {}); err != nil {
		t.Error(err)
	}
}

func TestVariablesAreExported(t *testing.T) {
	t.Setenv("SBATCH_EXPORT", "NONE")
	for option, want := range map[string][]string{
		"--hold": {"--export=KEY"}, "--export=A,B=1": {"--export=A,B=1,KEY"}, "--export=ALL,A": nil,
	} {
		if got := exportOption([]string{option}, []string{"KEY=hush"}); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", option, got, want)
		}
	}
}

func FuzzParseSubmitted(f *testing.F) {
	f.Add("Welcome\n12;far\n")
	f.Add("Submitted batch job 12 on cluster far")
	f.Fuzz(func(t *testing.T, out string) {
		id, _, err := parseSubmitted(out)
		if (err == nil) != (id != "") || strings.Trim(id, "0123456789") != "" {
			t.Errorf("got %q and error %v", id, err)
		}
	})
}
