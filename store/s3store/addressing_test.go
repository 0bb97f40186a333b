package s3store

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gozarr/zarr/store/internal/objectstore"
	"github.com/gozarr/zarr/store/remote"
)

const twoProfiles = "[default]\nregion = x\n[profile  cloud]\r\ns3 =\r\n  addressing_style = virtual\r\n"

func TestVirtualHosted(t *testing.T) {
	file := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(file, []byte(twoProfiles), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("AWS_CONFIG_FILE", file)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	for _, c := range []struct {
		profile string
		opts    []remote.Option
		byPath  bool
	}{{"default", nil, true}, {"cloud", nil, false}, {"default", []remote.Option{remote.VirtualHosted()}, false}} {
		t.Setenv("AWS_PROFILE", c.profile)
		settings := objectstore.Apply(append(c.opts, remote.Endpoint("http://localhost"), remote.AccessKey("k", "s")))
		client, err := newClient(t.Context(), &settings)
		if err != nil || client.Options().UsePathStyle != c.byPath {
			t.Errorf("%+v: wrong addressing, or error %v", c, err)
		}
	}
}

func FuzzAddressingStyle(f *testing.F) {
	f.Add(twoProfiles, "cloud")
	f.Fuzz(func(t *testing.T, file, profile string) {
		if style := addressingStyle(file, profile); !strings.Contains(file, style) {
			t.Errorf("%q is not in the file", style)
		}
	})
}
