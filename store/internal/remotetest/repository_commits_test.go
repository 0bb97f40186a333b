package remotetest

import (
	"crypto/rand"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store/icechunk"
	"github.com/gozarr/zarr/store/remote"
)

const byteChunks = `{"zarr_format":3,"node_type":"array","data_type":"uint8","fill_value":0,"codecs":[{"name":"bytes"}],"shape":[9000],
	"chunk_key_encoding":{"name":"default"},"chunk_grid":{"name":"regular","configuration":{"chunk_shape":[1000]}}}`

func commitValue(t *testing.T, repo *icechunk.Repository, key string, value []byte) error {
	tx, err := repo.Begin(t.Context(), "main")
	if err != nil {
		return err
	}
	if err := tx.Put(t.Context(), key, value, always); err != nil {
		return err
	}
	_, err = tx.Commit(t.Context(), key, nil)
	return err
}

// Writers race through a link that loses requests and answers, each with a cache.
func TestEveryServiceTakesEachCommitOnce(t *testing.T) {
	t.Parallel()
	const writers, chunks = 3, 6
	eachService(t, func(t *testing.T, s service) {
		ctx, prefix := t.Context(), rand.Text()
		repo, err := icechunk.Init(ctx, s.at(t, s.endpoint(t), prefix, remote.Cache(1<<20)))
		must(t, err)
		must(t, commitValue(t, repo, "zarr.json", []byte(byteChunks)))
		var failures atomic.Int64
		endpoint := proxy(t, s.endpoint(t), oneInFive(&failures))
		var handles []*icechunk.Repository
		for range writers {
			handle, err := icechunk.Open(ctx, s.at(t, endpoint, prefix, remote.Cache(1<<20)))
			must(t, err)
			handles = append(handles, handle)
		}
		must(t, sched.Each(ctx, writers, chunks, func(i int) error {
			return commitValue(t, handles[i%writers], fmt.Sprint("c/", i), noise(byte(i), 1000))
		}))
		must(t, repo.Reload(ctx))
		head, err := repo.Snapshot(ctx, "")
		must(t, err)
		for i := range chunks {
			wantValue(t, head, fmt.Sprint("c/", i), string(noise(byte(i), 1000)))
		}
		commits := 0
		for _, err := range repo.Log(ctx, "") {
			must(t, err)
			commits++
		}
		if commits != 2+chunks {
			t.Errorf("%d commits, after %d failures", commits, failures.Load())
		}
	})
}

func TestARepositoryOnAServiceWithoutConditions(t *testing.T) {
	t.Parallel()
	ctx, prefix, endpoint := t.Context(), rand.Text(), proxy(t, gcs.endpoint(t), withoutConditions)
	_, err := icechunk.Init(ctx, gcs.at(t, endpoint, prefix))
	wantError(t, err, errors.ErrUnsupported)
	alone, err := icechunk.Init(ctx, gcs.at(t, endpoint, prefix, remote.SingleWriter()))
	must(t, err)
	must(t, commitValue(t, alone, "zarr.json", []byte(byteChunks)))

	shared, err := icechunk.Open(ctx, gcs.at(t, endpoint, prefix))
	must(t, err)
	wantError(t, commitValue(t, shared, "c/0", noise(0, 1000)), errors.ErrUnsupported)
	wantError(t, shared.CreateTag(ctx, "v1", ""), errors.ErrUnsupported)
	must(t, alone.Reload(ctx))
	head, err := alone.Snapshot(ctx, "")
	must(t, err)
	if keys := list(t, head, "", true); len(keys) != 1 {
		t.Errorf("a refused commit has left %q", keys)
	}
}
