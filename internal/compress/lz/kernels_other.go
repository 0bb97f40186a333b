//go:build !amd64 || purego

package lz

// useAssembly exists for the tests, which run every path that the build has.
var useAssembly = false

func listFresh(p *Parser, src []byte, base, size int) { listFreshGo(p, src, base, size) }

func lookUp(p *Parser, t *table, src []byte) {
	lookUpGo(p, t, src)
}

func keepFound(p *Parser) { keepFoundGo(p) }

func settleOthers(p *Parser) { settleOthersGo(p) }

func improve(p *Parser) { improveGo(p) }

func measure(p *Parser, l *list, src []byte, base int) { measureGo(p, l, src, base) }

func pickGreedily(p *Parser, src []byte, base, stop int) { pickGreedilyGo(p, src, base, stop) }
