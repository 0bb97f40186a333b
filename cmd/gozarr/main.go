// Command gozarr inspects, reads, writes and converts Zarr arrays.
package main

import (
	"os"

	_ "github.com/gozarr/zarr/codec/imagecodecs"
	"github.com/gozarr/zarr/internal/cli"
)

func main() { os.Exit(cli.Main()) }
