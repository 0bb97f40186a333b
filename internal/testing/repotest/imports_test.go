package repotest

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr/internal/testing/testenv"
)

const module = "github.com/gozarr/zarr"

type goPackage struct {
	ImportPath, Name, Dir  string
	GoFiles, Imports, Deps []string
}

func (p goPackage) relative() string {
	return strings.TrimPrefix(strings.TrimPrefix(p.ImportPath, module), "/")
}

// packages lists the module as it is built for Linux, which has every feature.
func packages(t *testing.T) (all []goPackage) {
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "go"), "list", "-json=ImportPath,Name,Dir,GoFiles,Imports,Deps", "./...")
	cmd.Dir, cmd.Env = testenv.Root(t), append(cmd.Environ(), "GOOS=linux", "GOARCH=amd64")
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var p goPackage
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		all = append(all, p)
	}
	return all
}

// layers are those of docs/architecture.md, from the top. Internal packages that
// are not named here serve one of them, and count through what they depend on.
var layers = [][]string{
	{"cmd/gozarr", "cmd/gozarr/internal/cli"},
	{"dataset"},
	{"sweep", "sweep/pickle"},
	{""},
	{"internal/meta"},
	{"internal/engine/pipeline"},
	{"codec", "codec/imagecodecs"},
	{"store/location"},
	{"store/zipstore", "store/httpstore", "store/s3store", "store/gcsstore", "store/azurestore", "store/shmstore", "store/remote", "store/storetest"},
	{"transfer", "cuda", "shm"},
	{"store"},
	{"internal/engine/grid"},
	{"nd", "nd/npy"},
	{"internal/compress/blosc", "internal/compress/zstd", "internal/compress/deflate", "internal/compress/lz4", "internal/numeric/kernel", "internal/sys/sched", "internal/numeric/strided", "internal/sys/mem"},
}

func layerOf(p goPackage) int {
	return slices.IndexFunc(layers, func(layer []string) bool {
		return strings.HasPrefix(p.ImportPath, module) && slices.Contains(layer, p.relative())
	})
}

func isPublic(p goPackage) bool {
	return p.Name != "main" && !strings.Contains(p.ImportPath, "/internal") && len(p.GoFiles) > 0
}

func TestImportsPointDown(t *testing.T) {
	for _, p := range packages(t) {
		layer := layerOf(p)
		if layer < 0 && isPublic(p) {
			t.Errorf("%s is in no layer", p.ImportPath)
		}
		for _, dep := range p.Deps {
			if below := layerOf(goPackage{ImportPath: dep}); below >= 0 && below < layer {
				t.Errorf("%s depends on %s, which is above it", p.ImportPath, dep)
			}
		}
	}
}

func TestTheCoreLinksNoNetworkOrImageCode(t *testing.T) {
	heavy := []string{"net/http", "image", "github.com/aws", "github.com/Azure", "cloud.google.com", "github.com/ebitengine", "runtime/cgo"}
	for _, p := range packages(t) {
		if !slices.Contains([]string{"", "dataset", "sweep"}, p.relative()) {
			continue
		}
		for _, dep := range p.Deps {
			if slices.ContainsFunc(heavy, func(h string) bool { return dep == h || strings.HasPrefix(dep, h+"/") }) {
				t.Errorf("%s links %s", p.ImportPath, dep)
			}
		}
	}
}
