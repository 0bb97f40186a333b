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

// Constants of the package. The test that compares the twins fails if they differ.
const (
	groupSize    = 32
	repeatSpan   = 16
	repeatBonus  = 6
	noteSpan     = 32
	positionBits = 23
	tagBits      = 32 - positionBits
	farPrime     = 0xC2B2AE3D27D4EB4F
	noted        = 0x80
	mayGoOn      = 0x40
	runLength    = 8
	sequenceSize = 12
)

func main() {
	ConstraintExpr("!purego")
	listFresh()
	lookUp("lookUpNarrow", false)
	lookUp("lookUpWide", true)
	compact("keepFoundAsm", true)
	compact("settleOthersAsm", false)
	improve()
	measure("measureBytes", false)
	measure("measureWords", true)
	pickGreedily()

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

// The members of a Parser, and of the structs that it embeds.
func parser(p Register, name string) Mem { return member(p, "Parser_"+name) }
func plan(p Register, name string) Mem   { return member(p, "(Parser_plan+plan_"+name+")") }
func prices(p Register, name string) Mem { return member(p, "(Parser_prices+prices_"+name+")") }

func open(p Register, name string) Mem { return member(p, "(Parser_open+list_"+name+")") }

func picking(p Register, name string) Mem { return member(p, "(Parser_picking+picking_"+name+")") }
