package repotest

import (
	"flag"
	"fmt"
	"go/ast"
	"go/doc"
	"go/format"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite testdata/api.txt")

// The pin makes every change of the API show in review. A name that the manual shows never changes or goes away.
func TestExportedAPIIsPinned(t *testing.T) {
	var api strings.Builder
	for _, p := range packages(t) {
		if isPublic(p) {
			fmt.Fprintf(&api, "# %s\n%s\n\n", p.ImportPath, strings.Join(declarations(t, p), "\n"))
		}
	}
	const golden = "testdata/api.txt"
	if *update {
		if err := os.WriteFile(golden, []byte(api.String()), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	pinned, err := os.ReadFile(golden)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.Split(strings.ReplaceAll(string(pinned), "\r", ""), "\n"), strings.Split(api.String(), "\n")); diff != "" {
		t.Errorf("the API differs from %s; if that is meant, run this test with -update:\n%s", golden, diff)
	}
}

func declarations(t *testing.T, p goPackage) (lines []string) {
	fset := token.NewFileSet()
	var files []*ast.File
	for _, name := range p.GoFiles {
		file, err := parser.ParseFile(fset, filepath.Join(p.Dir, name), nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	exported, err := doc.NewFromFiles(fset, files, p.ImportPath)
	if err != nil {
		t.Fatal(err)
	}
	add := func(node ast.Node) {
		var text strings.Builder
		if err := format.Node(&text, token.NewFileSet(), node); err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(text.String()) {
			if words := strings.Fields(line); len(words) > 0 && words[0] != "//" {
				lines = append(lines, line[:len(line)-len(strings.TrimLeft(line, "\t"))]+strings.Join(words, " "))
			}
		}
	}
	addAll := func(values []*doc.Value, funcs []*doc.Func) {
		for _, v := range values {
			if v.Decl.Tok == token.VAR {
				lines = append(lines, "var "+strings.Join(v.Names, ", "))
			} else {
				add(v.Decl)
			}
		}
		for _, f := range funcs {
			add(f.Decl)
		}
	}
	addAll(slices.Concat(exported.Consts, exported.Vars), exported.Funcs)
	for _, typ := range exported.Types {
		add(typ.Decl)
		addAll(slices.Concat(typ.Consts, typ.Vars), slices.Concat(typ.Funcs, typ.Methods))
	}
	return lines
}
