// Package testproc runs parts of a test in other processes.
package testproc

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/gozarr/zarr/internal/sys/shmem"
)

const roleVariable = "GOZARR_TEST_ROLE"

// Main is a TestMain. In a process that [Start] made, it runs one of the roles instead of the tests.
func Main(m *testing.M, roles map[string]func(args []string) error) {
	role := os.Getenv(roleVariable)
	if role == "" {
		m.Run()
		return
	}
	if err := roles[role](os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// Process is a running role. It is killed when the test ends.
type Process struct {
	t      testing.TB
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *bufio.Reader
	stderr bytes.Buffer
}

// Start runs a role in a new process of the test's binary.
func Start(t testing.TB, role string, args ...string) *Process {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	p := &Process{t: t, cmd: exec.Command(self, args...)}
	p.cmd.Env = append(os.Environ(), roleVariable+"="+role, "GORACE=atexit_sleep_ms=0 halt_on_error=1")
	p.cmd.Stderr = &p.stderr
	stdout, outErr := p.cmd.StdoutPipe()
	p.stdin, err = p.cmd.StdinPipe()
	if err := errors.Join(outErr, err, p.cmd.Start()); err != nil {
		t.Fatal(err)
	}
	p.stdout = bufio.NewReader(stdout)
	t.Cleanup(p.Kill)
	return p
}

// Line returns the next line that the process prints.
func (p *Process) Line() string {
	p.t.Helper()
	line, err := p.stdout.ReadString('\n')
	if err != nil {
		p.Wait()
		p.t.Fatalf("the process printed no line: %v", err)
	}
	return strings.TrimSuffix(line, "\n")
}

// Wait closes the process's input, and requires that it then ends well.
func (p *Process) Wait() {
	p.t.Helper()
	_ = p.stdin.Close() // fails only if it is closed already
	if err := p.cmd.Wait(); err != nil {
		p.t.Fatalf("%v\n%s", err, &p.stderr)
	}
}

// Kill ends the process at once, and requires that it had not complained.
func (p *Process) Kill() {
	p.t.Helper()
	if p.cmd.ProcessState != nil {
		return
	}
	_ = p.cmd.Process.Kill() // fails only if it has ended already
	_ = p.cmd.Wait()         // reports the kill
	if p.stderr.Len() > 0 {
		p.t.Errorf("the process failed:\n%s", &p.stderr)
	}
}

// SharedName returns an unused name for shared memory, which is removed when
// the test ends. It skips the test on a system that has no shared memory.
func SharedName(t testing.TB) string {
	t.Helper()
	name := "gozarr-test-" + rand.Text()
	if err := shmem.Remove(name); errors.Is(err, errors.ErrUnsupported) {
		t.Skip(err)
	}
	t.Cleanup(func() {
		if err := shmem.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			t.Error(err)
		}
	})
	return name
}
