//go:build ignore

// This program generates the package's assembly. Each routine does what its
// twin in Go does. Registers are assigned by hand, since the loops need them all.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	. "github.com/mmcloughlin/avo/reg"
)

// Constants of the package. The tests that compare the twins fail if they differ.
const (
	fieldLiterals = 0
	fieldOffset   = 1
	fieldMatch    = 2

	minMatch      = 3
	tabledLengths = 128
	maxSymbols    = 64
	maxCodeLength = 11
	huffmanGroup  = 5
	offsetBias    = 4
	copySlack     = 128
)

func main() {
	ConstraintExpr("!purego")
	codeSequences()
	writeSequences()
	writeGroups()
	decodeSingles()
	decodePairs()
	runSequences("runShortFresh", true, true)
	runSequences("runShortRepeating", true, false)
	runSequences("runLongFresh", false, true)
	runSequences("runLongRepeating", false, false)

	pass.Compile = pass.Concat(pass.Func(func(f *ir.File) error {
		f.Includes = append(f.Includes, "go_asm.h")
		return nil
	}), pass.Compile)
	Generate()
}

// member addresses a struct's field by the name that go_asm.h gives its offset.
func member(base Register, name string) Mem { return Mem{Symbol: Symbol{Name: name}, Base: base} }

func at(base Register, disp int) Mem { return Mem{Base: base, Disp: disp} }

func sum(a, b Register, disp int) Mem { return Mem{Base: a, Index: b, Scale: 1, Disp: disp} }

func to(label string) LabelRef { return LabelRef(label) }
