//go:build native

package main

import _ "github.com/gozarr/zarr/codec/native"
