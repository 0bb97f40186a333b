package ucp_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/gozarr/zarr/transfer/ucx/internal/ucp"
	"github.com/gozarr/zarr/transfer/ucx/internal/ucptest"
)

func TestLayoutsAndConstantsAreTheHeaders(t *testing.T) {
	source := []byte(`#include <stddef.h>
#include <ucp/api/ucp.h>
#define END(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))
int main(void) { return 0; }
`)
	for expression, value := range ucp.Facts() {
		source = fmt.Appendf(source, "_Static_assert(%[1]s == %[2]d, \"%[1]s is not %[2]d\");\n", expression, value)
	}
	path := filepath.Join(t.TempDir(), "facts.c")
	if err := os.WriteFile(path, source, 0o600); err != nil {
		t.Fatal(err)
	}
	ucptest.Compile(t, path)
}
