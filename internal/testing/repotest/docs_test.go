package repotest

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr/internal/testing/testenv"
)

func read(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r", "")
}

func pages(t *testing.T) []string {
	found, err := filepath.Glob(filepath.Join(testenv.Root(t), "docs", "*.md"))
	if err != nil || len(found) == 0 {
		t.Fatalf("found no pages: %v", err)
	}
	return append(found, filepath.Join(testenv.Root(t), "README.md"), filepath.Join(testenv.Root(t), "CONTRIBUTING.md"), filepath.Join(testenv.Root(t), "CHANGELOG.md"))
}

func squeeze(code string) string { return strings.Join(strings.Fields(code), " ") }

var (
	goBlock = regexp.MustCompile("(?s)```go\n(.*?)```")
	link    = regexp.MustCompile(`\]\(([^):#]+)[)#]`)
)

// Each paragraph of Go in the manual is cut from a test or an example program, which the tests run.
func TestGoInTheManualIsRun(t *testing.T) {
	var sources []string
	for _, p := range packages(t) {
		pattern := "*_test.go"
		if strings.HasPrefix(p.relative(), "examples/") {
			pattern = "*.go"
		}
		files, _ := filepath.Glob(filepath.Join(p.Dir, pattern))
		for _, file := range files {
			sources = append(sources, squeeze(read(t, file)))
		}
	}
	for _, page := range pages(t) {
		for _, block := range goBlock.FindAllStringSubmatch(read(t, page), -1) {
			for paragraph := range strings.SplitSeq(block[1], "\n\n") {
				code := squeeze(paragraph)
				if !slices.ContainsFunc(sources, func(source string) bool { return strings.Contains(source, code) }) {
					t.Errorf("%s: no test runs\n%s", filepath.Base(page), paragraph)
				}
			}
		}
	}
}

func TestLinksLeadSomewhereAndEveryPageIsListed(t *testing.T) {
	readme := read(t, filepath.Join(testenv.Root(t), "README.md"))
	for _, page := range pages(t) {
		name := filepath.Base(page)
		if name != "README.md" && !strings.Contains(readme, name+")") {
			t.Errorf("the README does not list %s", name)
		}
		prose := regexp.MustCompile("(?s)```.*?```|`[^`]*`").ReplaceAllString(read(t, page), "")
		for _, match := range link.FindAllStringSubmatch(prose, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), match[1])); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}
