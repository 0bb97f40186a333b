// Command driver runs one job of the benchmark, as bench/peer.py does for the peers:
//
//	driver [-limit] JOB.json
//
// It prints the seconds that the job took and the CRC-32 of the values it read.
// With -limit it prints the seconds that the job's codecs take alone.
package main

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"flag"
	"fmt"
	"hash/crc32"
	"os"
	"runtime"
	"time"

	"github.com/gozarr/zarr/nd"
)

func main() {
	limit := flag.Bool("limit", false, "time the codecs alone, or a copy in memory if there are none")
	flag.Parse()
	if flag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage: driver [-limit] JOB.json")
		os.Exit(2)
	}
	measure := measureJob
	if *limit {
		measure = measureLimit
	}
	if err := run(flag.Arg(0), measure); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

type answer struct {
	Seconds float64 `json:"seconds"`
	CRC32   uint32  `json:"crc32"`
}

func run(path string, measure func(context.Context, *job) (answer, error)) error {
	j, err := loadJob(path)
	if err != nil {
		return err
	}
	runtime.GC() // or else the garbage of loading is collected on the clock
	a, err := measure(context.Background(), j)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(a)
}

func measureJob(ctx context.Context, j *job) (answer, error) {
	began := time.Now()
	results, err := j.do(ctx)
	if err != nil {
		return answer{}, err
	}
	seconds := time.Since(began).Seconds()
	crc, err := checksum(results)
	return answer{seconds, crc}, err
}

// checksum covers the values in C order, each string after its length.
func checksum(views []nd.View) (crc uint32, err error) {
	for _, v := range views {
		if v, err = v.Clone(); err != nil {
			return 0, err
		}
		e, err := v.Elements()
		if err != nil {
			return 0, err
		}
		for _, s := range e.Strings {
			e.Bytes = append(binary.LittleEndian.AppendUint32(e.Bytes, uint32(len(s))), s...)
		}
		for _, b := range e.Blobs {
			e.Bytes = append(binary.LittleEndian.AppendUint32(e.Bytes, uint32(len(b))), b...)
		}
		crc = crc32.Update(crc, crc32.IEEETable, e.Bytes)
	}
	return crc, nil
}
