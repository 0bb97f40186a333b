//go:build linux && !race

// The race detector maps more memory than these limits allow.

package quota_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"syscall"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/internal/testing/testproc"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func TestMain(m *testing.M) {
	testproc.Main(m, map[string]func([]string) error{"few files": withFewFiles, "little memory": withLittleMemory})
}

func limit(resource int, value uint64) error {
	return syscall.Setrlimit(resource, &syscall.Rlimit{Cur: value, Max: value})
}

func TestManyProcessorsFitFewDescriptors(t *testing.T) {
	testproc.Start(t, "few files", t.TempDir()).Wait()
}

// withFewFiles streams a wide row of shards, reads a window of each, copies them and cuts them off.
func withFewFiles(args []string) error {
	const shards, width = 100, 300_000
	runtime.GOMAXPROCS(128)
	if err := limit(syscall.RLIMIT_NOFILE, 64); err != nil {
		return err
	}
	ctx := context.Background()
	st := store.Local(args[0])
	spec := zarr.Spec{Shape: []int{2, shards * width}, DType: nd.Uint8, Chunks: []int{1, width}, Shards: []int{2, width}}
	spec.Codecs = []codec.Spec{{Name: "bytes"}}
	a, err := zarr.Create(ctx, st, "a", spec)
	if err != nil {
		return err
	}
	stream, err := a.Stream(ctx, 0)
	if err != nil {
		return err
	}
	row, err := nd.ViewOf(bytes.Repeat([]byte{1}, shards*width), 1, shards*width)
	if err != nil {
		return err
	}
	if err := errors.Join(stream.Write(row), stream.Close()); err != nil {
		return err
	}
	got, err := zarr.Read[uint8](ctx, a, nd.Select(nd.At(0), nd.All().Step(width)))
	if err != nil || bytes.Count(got.Data, []byte{1}) != shards {
		return errors.Join(err, errors.New("the values were not read back"))
	}
	if err := dataset.Copy(ctx, st, "b", a); err != nil {
		return err
	}
	return a.Resize(ctx, []int{0, shards * width})
}

func TestTheDefaultBudgetFitsTheLimitOnData(t *testing.T) {
	testproc.Start(t, "little memory").Wait()
}

func withLittleMemory([]string) error {
	if err := limit(syscall.RLIMIT_DATA, 768<<20); err != nil {
		return err
	}
	ctx := context.Background()
	a, err := zarr.Create(ctx, store.Memory(), "", zarr.Spec{Shape: []int{10}, DType: nd.Uint8})
	if err != nil {
		return err
	}
	plan, err := dataset.PlanCopy(ctx, store.Memory(), "", a)
	if err == nil && plan.Memory > 352<<20 {
		return fmt.Errorf("the budget is %d", plan.Memory)
	}
	return err
}
