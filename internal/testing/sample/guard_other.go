//go:build !unix

package sample

import "testing"

func fence(_ testing.TB, n int) []byte { return make([]byte, n) }
