package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr/internal/testing/testenv"
)

const hush = "hush4711"

func runText(t *testing.T, args ...string) (int, string) {
	var out strings.Builder
	status := run(t.Context(), args, strings.NewReader(""), &out, &out)
	return status, out.String()
}

func TestMisplacedSecretsAreNotShown(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, secret := range []string{
		"https://me:" + hush + "@127.0.0.1/a?sig=" + hush, "https://" + hush + "@127.0.0.1/a", "https://me:a/" + hush + "@127.0.0.1",
		"https:/127.0.0.1/a?x=1&sig=\"" + hush, "me:" + hush + "@127.0.0.1/a", "Authorization: Bearer " + hush,
	} {
		for _, args := range [][]string{
			{secret}, {"help", secret}, {"put", "a", secret}, {"verify", "a", secret}, {"cat", "a", "--select", secret},
			{"cat", "a", "--format=" + secret}, {"cat", "a", "-H" + secret}, {"sweep", secret}, {"cat", "a", "--header", "@" + secret},
			{"sweep", "run", "a", "--axis", secret, "--", "true"},
		} {
			if _, out := runText(t, args...); strings.Contains(out, hush) {
				t.Errorf("%q: %s", args, out)
			}
		}
	}
	for _, header := range []string{"X " + hush, "X Y: " + hush, "Range: " + hush} {
		if status, out := runText(t, "cat", "a", "--header", header); status != exitUsage || strings.Contains(out, hush) {
			t.Errorf("%q: status %d: %s", header, status, out)
		}
	}
}

func TestArgumentsFromVariables(t *testing.T) {
	t.Setenv("GOZARR_A", "value")
	got, err := expandVariables([]string{"env://GOZARR_A", "--header=env://GOZARR_A", "env://HOME"})
	if want := []string{"value", "--header=value", "env://HOME"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and error %v, want %q", got, err, want)
	}
	if status, out := runText(t, "cat", "env://GOZARR_UNSET"); status != exitUsage || !strings.Contains(out, "not set") {
		t.Errorf("status %d: %s", status, out)
	}
}

func TestOrdinaryArgumentsAreNoSecrets(t *testing.T) {
	for _, arg := range []string{"abfss://c@a.dfs.core.windows.net/x", "http://h:80/a@b", "repo@v1", "--select=time=0:4", "what?", "--header=@file"} {
		if found := secretsIn(arg); found != nil {
			t.Errorf("%s has the secrets %q", arg, found)
		}
	}
}

// TestSlurmWorkersGetSecretsUnseen has an sbatch that keeps what it is given, and runs it.
func TestSlurmWorkersGetSecretsUnseen(t *testing.T) {
	shell := testenv.Program(t, "sh")
	dir := t.TempDir()
	t.Chdir(dir)
	if status, out := runText(t, "create", "site/a", "--shape", "4", "--dtype", "int8"); status != exitDone {
		t.Fatal(out)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-One") != hush || r.Header.Get("X-Two") != hush || r.URL.RawQuery != "sig="+hush {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		http.FileServer(http.Dir(filepath.Join(dir, "site"))).ServeHTTP(w, r)
	}))
	defer server.Close()
	sbatch := fmt.Sprintf("#!%s\necho \"$@\" >>kept\ntee -a kept | SLURM_ARRAY_TASK_ID=0 SLURM_RESTART_COUNT=9 sh >&2 && echo 7\n", shell)
	for name, content := range map[string]string{"sbatch": sbatch, "headers": "\nX-Two: " + hush + "\r\n"} {
		if err := os.WriteFile(name, []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	cmd := exec.CommandContext(t.Context(), "gozarr", "copy", server.URL+"/a?sig="+hush, "out",
		"--header", "X-One: "+hush, "--header", "@headers", "--slurm=1", "--slurm-detach")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if status, out := runText(t, "info", "out"); status != exitDone {
		t.Error(out)
	}
	if kept, err := os.ReadFile("kept"); err != nil || strings.Contains(string(kept), hush) {
		t.Errorf("sbatch got %s (error %v)", kept, err)
	}
}

func FuzzSecrets(f *testing.F) {
	f.Add("https://me:pw@host/a?sig=x")
	f.Add("--header=A: b")
	f.Fuzz(func(t *testing.T, arg string) {
		newRedactor([]string{arg}).Replace(arg)
		hidden, _ := hideSecrets([]string{arg}, nil)
		if slices.ContainsFunc(hidden, func(word string) bool { return secretsIn(word) != nil }) {
			t.Errorf("%q still has a secret", hidden)
		}
	})
}
