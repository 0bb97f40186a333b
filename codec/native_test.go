//go:build native

package codec_test

import _ "github.com/gozarr/zarr/codec/native"
