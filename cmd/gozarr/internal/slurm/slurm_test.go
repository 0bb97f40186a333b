package slurm

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/gozarr/zarr/internal/testing/testenv"
)

func TestArgumentsStayText(t *testing.T) {
	words := []string{"", "it's", "$(echo x) `echo y` $HOME *", "a\n#SBATCH --hold", "\r\n", `\`, "%s %%", "; exit 3"}
	script := Step{Parts: 4, Head: []string{"printf", "<%s>"}, Tail: words}.script(t.TempDir())
	sh := exec.Command(testenv.Program(t, "sh"))
	sh.Stdin, sh.Env = strings.NewReader(script), append(sh.Environ(), "SLURM_ARRAY_TASK_ID=3")
	out, err := sh.Output()
	if want := "<--part><3/4><" + strings.Join(words, "><") + ">"; err != nil || string(out) != want || strings.Contains(script, "\r\n") {
		t.Errorf("got %q and error %v, want %q", out, err, want)
	}
}

func TestVerdict(t *testing.T) {
	chain := Chain{{Step: Step{Name: "write", Parts: 2}, ID: "7"}, {Step: Step{Name: "finish"}, ID: "9"}}
	for want, looks := range map[string][]string{
		"":                             {"7_0 RUNNING\n7_1 PENDING\n9 PENDING\n", "9 COMPLETED\n"},
		"job 7_1 (write) ended as TIM": {"7_0 RUNNING\n7_1 TIMEOUT\n9 PENDING\n", "7_0 COMPLETED\n9 CANCELLED\n"},
		"were not seen to succeed":     {"9 RUNNING\n", ""},
	} {
		seen := states{}
		if !seen.update(looks[0]) || seen.update(looks[1]) {
			t.Errorf("%q should be active and then not", looks)
		}
		if err := seen.verdict(chain); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
