// Package native registers the codecs that run in their makers' C libraries: JPEG 2000,
// JPEG XL, JPEG-LS, LERC and WavPack. Import it for that effect:
//
//	import _ "github.com/gozarr/zarr/codec/native"
//
// It needs no cgo. Each library is loaded when an array first needs it, and if it is
// absent the error says what to install. A program that imports this package is no
// longer static. It works on Linux and macOS.
//
// The package imports codec and what lies below it.
package native
