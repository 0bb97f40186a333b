//go:build !purego

package lz

import "golang.org/x/sys/cpu"

//go:generate go run gen/main.go gen/scan.go gen/greedy.go -out kernels_amd64.s

// Every processor with AVX2 and BMI2 also has LZCNT and POPCNT.
var useAssembly = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

// setBits lists the bits that each byte has set.
var setBits = func() (t [256][8]uint8) {
	for c := range t {
		list := t[c][:0]
		for bit := range uint8(8) {
			if c>>bit&1 == 1 {
				list = append(list, bit)
			}
		}
	}
	return t
}()

func listFresh(p *Parser, src []byte, base, size int) {
	if useAssembly {
		listFreshAsm(p, src, base, size, &setBits)
		return
	}
	listFreshGo(p, src, base, size)
}

func lookUp(p *Parser, t *table, src []byte) {
	switch {
	case !useAssembly:
		lookUpGo(p, t, src)
	case t.length > 8:
		lookUpWide(p, t, src)
	default:
		lookUpNarrow(p, t, src)
	}
}

func keepFound(p *Parser) {
	if useAssembly {
		keepFoundAsm(p, &setBits)
		return
	}
	keepFoundGo(p)
}

func settleOthers(p *Parser) {
	if useAssembly {
		settleOthersAsm(p, &setBits)
		return
	}
	settleOthersGo(p)
}

func improve(p *Parser) {
	if useAssembly {
		improveAsm(p)
		return
	}
	improveGo(p)
}

func measure(p *Parser, l *list, src []byte, base int) {
	switch {
	case !useAssembly:
		measureGo(p, l, src, base)
	case p.strideLog == 2:
		measureWords(p, l, src, base)
	default:
		measureBytes(p, l, src, base)
	}
}

func pickGreedily(p *Parser, src []byte, base, stop int) {
	if useAssembly {
		pickGreedilyAsm(p, src, base, stop)
		return
	}
	pickGreedilyGo(p, src, base, stop)
}

// The lists that these routines read must not be empty, and the cursor must be before the stop.

//go:noescape
func listFreshAsm(p *Parser, src []byte, base, size int, spread *[256][8]uint8)

//go:noescape
func lookUpNarrow(p *Parser, t *table, src []byte)

//go:noescape
func lookUpWide(p *Parser, t *table, src []byte)

//go:noescape
func measureBytes(p *Parser, l *list, src []byte, base int)

//go:noescape
func measureWords(p *Parser, l *list, src []byte, base int)

//go:noescape
func pickGreedilyAsm(p *Parser, src []byte, base, stop int)

//go:noescape
func keepFoundAsm(p *Parser, spread *[256][8]uint8)

//go:noescape
func settleOthersAsm(p *Parser, spread *[256][8]uint8)

//go:noescape
func improveAsm(p *Parser)
