package sweep_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/internal/testing/testproc"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/sweep"
)

func TestMain(m *testing.M) { testproc.Main(m, map[string]func([]string) error{"fill": fill}) }

const fillers = 4

type fillJob struct {
	Where  sweep.Storage
	Packed bool
}

func (j fillJob) open(ctx context.Context) (*sweep.Array[float64], error) {
	return sweep.OpenOrCreateIn[float64](ctx, j.Where, sweep.Spec{Shape: []int{12, 20}, Packed: j.Packed})
}

// fill commits the cells of one part singly, so that packed writers fight over
// one file. A doomed process tells when it has got some way, and never finishes.
func fill(args []string) error {
	ctx := context.Background()
	var job fillJob
	must.Do(json.Unmarshal([]byte(args[0]), &job))
	part, doomedAfter := must.Get(strconv.Atoi(args[1])), must.Get(strconv.Atoi(args[2]))
	a, err := job.open(ctx)
	if err != nil {
		return err
	}
	calls := 0
	_, err = sweep.Run(ctx, a, func(ctx context.Context, c sweep.Cell) (float64, error) {
		if calls++; calls == doomedAfter {
			fmt.Println("under way")
		}
		if doomedAfter > 0 && calls == a.Size()/fillers {
			time.Sleep(time.Hour)
		}
		must.Do(a.Flush(ctx))
		return half(ctx, c)
	}, sweep.Part(part, fillers), sweep.Workers(1))
	return err
}

func TestProcessesAreKilledWhileFilling(t *testing.T) {
	for _, backend := range []string{sweep.Files, sweep.SharedMemory} {
		for _, packed := range []bool{false, true} {
			t.Run(fmt.Sprint(backend, " packed=", packed), func(t *testing.T) {
				job := fillJob{sweep.Storage{Backend: backend, Folder: t.TempDir(), NoSync: true}, packed}
				if backend == sweep.SharedMemory {
					job.Where.Name = testproc.SharedName(t)
				}
				start := func(part, doomedAfter int) *testproc.Process {
					return testproc.Start(t, "fill", string(must.Get(json.Marshal(job))), strconv.Itoa(part), strconv.Itoa(doomedAfter))
				}
				all := []*testproc.Process{start(0, 5), start(1, 0), start(2, 20), start(3, 0)}
				for _, doomed := range []*testproc.Process{all[0], all[2]} {
					doomed.Line()
					doomed.Kill()
				}
				all[1].Wait()
				all[3].Wait()

				a := must.Get(job.open(t.Context()))
				defer a.Close()
				if done := checkDone(t, a); done < a.Size()/2+3+18 || done == a.Size() {
					t.Fatalf("%d of %d cells are done", done, a.Size())
				}
				for _, resumed := range []*testproc.Process{start(0, 0), start(2, 0)} {
					resumed.Wait()
				}
				equal(t, checkDone(t, a), a.Size())
				job.Where.Backend = sweep.Files
				equal(t, checkDone(t, must.Get(job.open(t.Context()))), a.Size())
			})
		}
	}
}

func TestAMillionPackedCellsTakeFewFiles(t *testing.T) {
	ctx := t.Context()
	for _, shape := range [][]int{{1_000_000}, {1000, 1000}, {100, 100, 100}, {489, 2049}, {10, 10, 10, 10, 10, 10}, {500_000, 2}} {
		st := faulty(1000)
		a := must.Get(sweep.OpenOrCreate[float64](ctx, st, "", sweep.Spec{Shape: shape, Packed: true}))
		// Every file that the whole sweep needs has one of these cells.
		var probes [][]int
		for n := 0; n < a.Size(); n += 499 {
			index := make([]int, len(shape))
			for axis, stride := range a.Strides() {
				index[axis] = n / stride % shape[axis]
			}
			probes = append(probes, index)
		}
		must.Do(a.Dump(ctx, nd.Points(probes...), 1))
		must.Do(a.Close())
		if files := len(keys(t, st)); files < 100 || files > 500 {
			t.Errorf("shape %v takes %d files", shape, files)
		}
	}
}
