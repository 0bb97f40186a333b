// Remote compares this library with TensorStore over HTTP, with a delay added to
// every request. Run it from the root of the repository:
//
//	go run ./bench/remote -python "$(bench/peers)/tensorstore/bin/python"
//
// Each reader runs in a fresh process, by turns, and its best time counts. The
// time runs from opening the array to having the values.
package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"sync/atomic"
	"text/tabwriter"
	"time"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

const (
	edge       = 4096
	chunkEdge  = 64
	windowEdge = 32
	windows    = 200
)

//go:embed peer.py
var peerScript string

var (
	python    = flag.String("python", "", "an interpreter that has TensorStore")
	delay     = flag.Duration("delay", 30*time.Millisecond, "added to each request")
	rounds    = flag.Int("rounds", 5, "turns for each reader")
	shardEdge = flag.Int("shard", 512, "the edge of a shard")
	readJob   = flag.String("read", "", "be a reader, and do this job (JSON)")
)

// job is a list of square boxes to read from the array at URL, concurrently.
type job struct {
	URL    string   `json:"url"`
	Edge   int      `json:"edge"`
	Starts [][2]int `json:"starts"`
}

type result struct {
	Seconds  float64 `json:"seconds"`
	CRC32    uint32  `json:"crc32"`
	requests int64
}

func main() {
	flag.Parse()
	run := compare
	if *readJob != "" {
		run = beReader
	}
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func compare(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if *python == "" || *rounds < 1 {
		return errors.New("give -python, and at least one round")
	}
	dir, err := os.MkdirTemp("", "gozarr-remote")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	field, err := writeField(ctx, dir)
	if err != nil {
		return err
	}
	var requests atomic.Int64
	server := httptest.NewServer(delayed(dir, &requests))
	defer server.Close()

	random, starts := rand.New(rand.NewPCG(1, 1)), make([][2]int, windows)
	for i := range starts {
		starts[i] = [2]int{random.IntN(edge - windowEdge), random.IntN(edge - windowEdge)}
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "workload\tgozarr\trequests\tTensorStore\trequests\tratio")
	for _, work := range []struct {
		name string
		job
	}{{"whole", job{server.URL, edge, [][2]int{{}}}}, {"windows", job{server.URL, windowEdge, starts}}} {
		best, err := takeTurns(ctx, work.job, field, &requests, []string{self, "-read"}, []string{*python, "-c", peerScript})
		if err != nil {
			return fmt.Errorf("%s: %w", work.name, err)
		}
		ours, theirs := best[0], best[1]
		fmt.Fprintf(table, "%s\t%.0f ms\t%d\t%.0f ms\t%d\t%.2f\n", work.name,
			1e3*ours.Seconds, ours.requests, 1e3*theirs.Seconds, theirs.requests, theirs.Seconds/ours.Seconds)
	}
	return table.Flush()
}

// writeField stores a smooth field with noise, which compresses as real data does.
func writeField(ctx context.Context, dir string) ([]float32, error) {
	random, field := rand.New(rand.NewPCG(2, 2)), make([]float32, edge*edge)
	for i := range field {
		smooth := 100 * math.Sin(float64(i/edge)/300) * math.Cos(float64(i%edge)/200)
		field[i] = float32(math.Round(8*(smooth+random.Float64())) / 8)
	}
	a, err := zarr.Create(ctx, store.Local(dir, store.NoSync()), "", zarr.Spec{
		Shape: []int{edge, edge}, DType: nd.Float32, Chunks: []int{chunkEdge, chunkEdge}, Shards: []int{*shardEdge, *shardEdge},
	})
	if err != nil {
		return nil, err
	}
	return field, zarr.Write(ctx, a, nd.Select(), field)
}

func delayed(dir string, requests *atomic.Int64) http.HandlerFunc {
	files := http.FileServer(http.Dir(dir))
	return func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		time.Sleep(*delay)
		w.Header().Set("ETag", `"unchanging"`)
		files.ServeHTTP(w, r)
	}
}

// takeTurns returns each reader's best result, and checks the values of all.
func takeTurns(ctx context.Context, j job, field []float32, requests *atomic.Int64, readers ...[]string) ([]result, error) {
	var rows [][]float32
	for _, start := range j.Starts {
		for y := start[0]; y < start[0]+j.Edge; y++ {
			rows = append(rows, field[y*edge+start[1]:][:j.Edge])
		}
	}
	want := checksum(rows)
	argument, err := json.Marshal(j)
	if err != nil {
		return nil, err
	}
	best := make([]result, len(readers))
	for round := range *rounds {
		for i, reader := range readers {
			cmd := exec.CommandContext(ctx, reader[0], append(reader[1:], string(argument))...)
			cmd.Stderr = os.Stderr
			requests.Store(0)
			out, err := cmd.Output()
			got := result{requests: requests.Load()}
			if err = errors.Join(err, json.Unmarshal(out, &got)); err != nil {
				return nil, fmt.Errorf("%s: %w", reader[0], err)
			}
			if got.CRC32 != want {
				return nil, fmt.Errorf("%s read wrong values", reader[0])
			}
			if round == 0 || got.Seconds < best[i].Seconds {
				best[i] = got
			}
		}
	}
	return best, nil
}
