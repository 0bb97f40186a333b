// Package padding lets a process rebuild the padded struct type of memory that
// another process shares with it.
package padding

// StructAt returns the nd.DType of a given size with the given []nd.Field, each
// at its Offset. The caller has checked that they lie inside it. Package nd
// sets it, so that it need not export it.
var StructAt func(fields any, size int) any
