package icestore

import (
	"bufio"
	"context"
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/remote"
	"github.com/gozarr/zarr/store/s3store"
)

const committerVariable = "GOZARR_TEST_COMMITTER"

// TestMain makes the test binary a committing process when asked. It takes the arguments of "partner.py commit".
func TestMain(m *testing.M) {
	if os.Getenv(committerVariable) == "" {
		m.Run()
		return
	}
	if err := commitRow(context.Background(), storeAt(os.Args[1], os.Args[2]), os.Args[3], must.Get(strconv.Atoi(os.Args[4]))); err != nil {
		log.Fatal(err)
	}
}

// storeAt returns a prefix in the test server's bucket, or a folder if there is no endpoint.
func storeAt(endpoint, prefix string) store.Writer {
	if endpoint == "" {
		return store.Local(prefix)
	}
	return must.Get(s3store.Open(context.Background(), "bkt", prefix, remote.Endpoint(endpoint), remote.AccessKey("test", "testsecret")))
}

func valueOf(message string) string { return strings.Repeat(message+";", 200) }

func commitRow(ctx context.Context, st store.Store, row string, count int) error {
	r, err := Open(ctx, st, Options{})
	if err != nil {
		return err
	}
	fmt.Println("ready")
	must.Get(io.ReadAll(os.Stdin))
	for i := range count {
		tx, message := must.Get(r.Begin(ctx, "main")), fmt.Sprint(row, " ", i)
		if err := tx.Put(ctx, fmt.Sprintf("a/c/%s/%d", row, i), []byte(valueOf(message)), store.Condition{}); err != nil {
			return err
		}
		fmt.Println(must.Get(tx.Commit(ctx, message, nil)))
	}
	return nil
}

// committer is a process that is ready, and begins when its input is closed.
type committer struct {
	*exec.Cmd
	input  io.Closer
	output *bufio.Scanner
}

func startCommitter(t *testing.T, program []string, args ...any) committer {
	for _, arg := range args {
		program = append(program, fmt.Sprint(arg))
	}
	cmd := exec.CommandContext(t.Context(), program[0], program[1:]...)
	cmd.Env = append(cmd.Environ(), committerVariable+"=1", "AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE="+os.DevNull, "AWS_SHARED_CREDENTIALS_FILE="+os.DevNull)
	cmd.Stderr = os.Stderr
	c := committer{cmd, must.Get(cmd.StdinPipe()), bufio.NewScanner(must.Get(cmd.StdoutPipe()))}
	check(t, cmd.Start())
	if !c.output.Scan() {
		t.Fatal(cmd.Wait())
	}
	return c
}

// ids returns those of the commits that the process reports until it ends.
func (c committer) ids() (ids []string) {
	for c.output.Scan() {
		ids = append(ids, c.output.Text())
	}
	return ids
}

// checkWhole checks that the head has just the chunks of the commits in its history, among which are the reported ones.
func checkWhole(t *testing.T, st store.Store, reported []string, shape ...int) {
	t.Helper()
	r := must.Get(Open(t.Context(), st, Options{}))
	want, history := map[string]string{"a/zarr.json": arrayDoc(shape...), "zarr.json": groupDoc}, map[string]bool{}
	for commit, err := range r.Log(t.Context(), Ref{}) {
		check(t, err)
		history[commit.ID] = true
		must.Get(read(t.Context(), st, "transactions/"+commit.ID))
		if row, i, _ := strings.Cut(commit.Message, " "); row[0] <= '9' {
			want["a/c/"+row+"/"+i] = valueOf(commit.Message)
		}
	}
	for _, id := range reported {
		if !history[id] {
			t.Errorf("commit %s is lost", id)
		}
	}
	expect(t, must.Get(r.Snapshot(t.Context(), Ref{})), want)
}

func raceProcesses(t *testing.T, endpoint, prefix string, programs ...[]string) {
	const each = 6
	st := storeAt(endpoint, prefix)
	committed(t, do(t, begin(t, fresh(t, st)), "zarr.json="+groupDoc, "a/zarr.json="+arrayDoc(len(programs), each)))
	var committers []committer
	for row, program := range programs {
		committers = append(committers, startCommitter(t, program, endpoint, prefix, row, each))
	}
	for _, c := range committers {
		check(t, c.input.Close())
	}
	var ids []string
	for _, c := range committers {
		ids = append(ids, c.ids()...)
		check(t, c.Wait())
	}
	if len(ids) != each*len(programs) {
		t.Errorf("%d commits", len(ids))
	}
	checkWhole(t, st, ids, len(programs), each)
}

var self = []string{os.Args[0]}

func TestProcessesOnDiskLoseNoCommit(t *testing.T) {
	t.Parallel()
	raceProcesses(t, "", t.TempDir(), self, self, self, self, self, self)
}

func TestProcessesOnS3LoseNoCommit(t *testing.T) {
	t.Parallel()
	theirs := []string{testenv.Python(t, "icechunk"), "-B", "testdata/partner.py", "commit"}
	raceProcesses(t, testenv.Var(t, "GOZARR_TEST_S3"), "icestore-"+cryptorand.Text(), theirs, theirs, self, self, self, self)
}

func TestKilledProcessesLeaveTheRepositoryWhole(t *testing.T) {
	t.Parallel()
	const rounds, each = 20, 10000
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	st := storeAt("", dir)
	committed(t, do(t, begin(t, fresh(t, st)), "zarr.json="+groupDoc, "a/zarr.json="+arrayDoc(rounds, each)))
	var ids []string
	for row := range rounds {
		c := startCommitter(t, self, "", dir, row, each)
		check(t, c.input.Close())
		if !c.output.Scan() { // whatever the last one left, this one can commit
			t.Fatal(c.Wait())
		}
		ids = append(ids, c.output.Text())
		time.Sleep(time.Duration(random.IntN(10000)) * time.Microsecond)
		check(t, c.Process.Kill())
		ids = append(ids, c.ids()...)
		if _, killed := errors.AsType[*exec.ExitError](c.Wait()); !killed {
			t.Fatal("the process ended by itself")
		}
		checkWhole(t, st, ids, rounds, each)
	}
}
