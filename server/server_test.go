package server_test

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/server"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/httpstore"
	"github.com/gozarr/zarr/store/location"
)

func succeed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type served struct {
	http.Handler
	warnings []string
}

func serve(t testing.TB, st store.Store, path string, opts ...server.Option) *served {
	t.Helper()
	node, err := zarr.OpenNode(t.Context(), st, path)
	succeed(t, err)
	s := new(served)
	warn := server.Warn(func(message string) { s.warnings = append(s.warnings, message) })
	s.Handler, err = server.New(t.Context(), node, append(opts, warn)...)
	succeed(t, err)
	return s
}

// ask takes headers as names and values in turn.
func (s *served) ask(method, path string, headers ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(method, "/", nil)
	r.URL.Path = path
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	answer := httptest.NewRecorder()
	s.ServeHTTP(answer, r)
	return answer
}

func (s *served) want(t *testing.T, status int, paths ...string) {
	t.Helper()
	for _, path := range paths {
		if answer := s.ask("GET", path); answer.Code != status || strings.Contains(answer.Body.String(), secret) {
			t.Errorf("%s: got %d and %.80q, want %d", path, answer.Code, answer.Body, status)
		}
	}
}

const secret = "not for clients"

func plain(t testing.TB, st store.Store, path string, values []byte, attrs zarr.Attrs) *zarr.Array {
	spec := zarr.Spec{Shape: []int{2 * len(values)}, Chunks: []int{len(values)}, DType: nd.Uint8, Codecs: []codec.Spec{}, Attrs: attrs}
	a, err := zarr.Create(t.Context(), st, path, spec)
	succeed(t, err)
	succeed(t, zarr.Write(t.Context(), a, nd.Select(nd.Span(0, len(values))), values))
	return a
}

func TestRangesAndVersions(t *testing.T) {
	values := make([]byte, 3<<20+5)
	for i := range values {
		values[i] = byte(i % 251)
	}
	for name, st := range map[string]store.Store{"folder": store.Local(t.TempDir(), store.NoSync()), "memory": store.Memory()} {
		a := plain(t, st, "g/a", values, nil)
		s := serve(t, st, "g")
		ranges := map[string][]byte{
			"": values, "bytes=0-0": values[:1], "bytes=7-2500000": values[7:2500001], "bytes=9-": values[9:],
			"bytes=-16": values[len(values)-16:], "bytes=-9999999": values, "bytes=0-1,5-6": values,
			"items=0-1": values, "Bytes=1-2": values[1:3],
		}
		for asked, want := range ranges {
			if got := s.ask("GET", "/a/c/0", "Range", asked).Body.Bytes(); !bytes.Equal(got, want) {
				t.Errorf("%s, %q: got %d other bytes", name, asked, len(got))
			}
		}
		if got := s.ask("GET", "/a/c/0", "Range", "bytes=-0").Code; got != 416 {
			t.Errorf("%s: got %d for an empty suffix", name, got)
		}
		s.want(t, 404, "/", "/a", "/a/", "/a/c/1", "/a/c/0/0", "/b/zarr.json", "/.zmetadata")
		for i := range 4 {
			etag := s.ask("HEAD", "/a/c/0").Header().Get("ETag")
			before := s.ask("GET", "/a/c/0", "If-None-Match", etag).Code
			succeed(t, zarr.Write(t.Context(), a, nd.Select(nd.At(0)), []byte{byte(i + 1)}))
			if after := s.ask("GET", "/a/c/0", "If-None-Match", etag).Code; before != 304 || after != 200 {
				t.Errorf("%s: got %d before a write, and %d after", name, before, after)
			}
		}
	}
}

func TestEveryGroupIsConsolidatedAsItIsNow(t *testing.T) {
	for format, document := range map[int]string{2: ".zmetadata", 3: "zarr.json"} {
		st := store.Memory()
		_, err := zarr.CreateGroup(t.Context(), st, "", zarr.GroupSpec{Format: format})
		succeed(t, err)
		s := serve(t, st, "")
		plain(t, st, "inner/later", []byte{1}, nil)
		for _, group := range []string{"/", "/inner/"} {
			if got := s.ask("GET", group+document).Body.String(); !strings.Contains(got, "later") {
				t.Errorf("%s%s lacks the array: %s", group, document, got)
			}
		}
	}
}

func TestNothingOutsideIsServed(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("symbolic links need a privilege")
	}
	dir := t.TempDir()
	st := store.Local(dir, store.NoSync())
	plain(t, st, "private", []byte(secret), zarr.Attrs{"note": secret})
	plain(t, st, "open/a", []byte{1, 2}, nil)
	links := map[string]string{
		"relative": "../private", "absolute": filepath.Join(dir, "private"), "a/c/1": "../../../private/c/0",
		"broken": "gone", "circle": ".", "inside": "a", ".alias": "a",
	}
	for name, target := range links {
		succeed(t, os.Symlink(target, filepath.Join(dir, "open", name)))
	}
	for _, key := range []string{"open/.env", "open/.git/config", "open/.gozarr-append.json"} {
		succeed(t, st.Put(t.Context(), key, []byte(secret), store.Condition{}))
	}
	s := serve(t, st, "open")
	s.want(t, 200, "/zarr.json", "/a/c/0", "/inside/c/0")
	s.want(t, 403, "/relative/zarr.json", "/relative/c/0", "/absolute/c/0", "/a/c/1", "/.env", "/.git/config")
	if got := s.ask("GET", "/zarr.json").Body.String(); strings.Contains(got, ".alias") {
		t.Errorf("a hidden link is listed: %s", got)
	}
	s.want(t, 400, "/../private/c/0", "/a/../../private/c/0", "//private/c/0")
	s.want(t, 404, "/.gozarr-append.json")
	s.want(t, 500, "/broken/c/0")
	for _, name := range []string{"relative", "absolute", "broken", "circle"} {
		if !slices.ContainsFunc(s.warnings, func(w string) bool { return strings.HasPrefix(w, name+" is left out") }) {
			t.Errorf("%s is not named in %q", name, s.warnings)
		}
	}
	succeed(t, os.RemoveAll(filepath.Join(dir, "open")))
	s.want(t, 500, "/a/c/0")
}

func TestNamesThatClientsCannotReachAreToldOf(t *testing.T) {
	st := store.Memory()
	for _, name := range []string{".hidden", "50%", "a b", "no#1"} {
		plain(t, st, "g/"+name, []byte{1}, nil)
	}
	s := serve(t, st, "g")
	if got := s.ask("GET", "/zarr.json").Body.String(); strings.Contains(got, "hidden") || !strings.Contains(got, "no#1") {
		t.Errorf("the members are %s", got)
	}
	if len(s.warnings) != 2 || !strings.HasPrefix(s.warnings[0], ".hidden is left out") || !strings.HasPrefix(s.warnings[1], "no#1 must be escaped") {
		t.Errorf("the warnings are %q", s.warnings)
	}
}

const readOddNames = `
import sys, zarr
group = zarr.open_group(sys.argv[1], mode="r")
for name in sys.argv[2:]:
    try:
        print(group[name][:].tolist())
    except Exception as error:
        print(getattr(error, "status", error))
`

func TestANameWithoutItsEscapesIsNoAbsence(t *testing.T) {
	st, names := store.Memory(), []string{"a", "a#1", "g/#2", "why?", "b%41"}
	for _, name := range names {
		plain(t, st, "top/"+name, []byte{7}, nil)
	}
	s := serve(t, st, "top")
	s.want(t, 200, "/a#1/c/0", "/b%41/c/0")
	s.want(t, 404, "/a/c/1", "/a#1/c/1")
	s.want(t, 400, "/a", "/g/", "/why", "/bA/c/0")

	web := httptest.NewServer(s)
	defer web.Close()
	got := testenv.RunPython(t, "formats", append([]string{"-c", readOddNames, web.URL}, names...)...)
	if string(got) != "[7, 0]\n400\n400\n400\n400\n" {
		t.Errorf("zarr-python read %q", got)
	}
}

// failing fails for every chunk.
type failing struct{ store.Store }

func (f failing) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	if strings.HasPrefix(key, "c/") {
		return nil, errors.New(secret)
	}
	return f.Store.Open(ctx, key, first)
}

func TestAFailureIsNoAbsence(t *testing.T) {
	st := store.Memory()
	plain(t, st, "", []byte{1}, nil)
	s := serve(t, failing{st}, "")
	s.want(t, 500, "/c/0", "/c/0")
	if !slices.Equal(s.warnings, []string{"c/0: " + secret}) {
		t.Errorf("the warnings are %q", s.warnings)
	}
	if got := s.ask("PUT", "/c/0").Code; got != 405 {
		t.Errorf("PUT got %d", got)
	}
}

func TestCORS(t *testing.T) {
	st := store.Memory()
	a := plain(t, st, "", []byte{1}, nil)
	for _, c := range []struct {
		allowed      []string
		origin, want string
	}{
		{nil, "https://a.example", ""},
		{[]string{"https://A.example:443/"}, "https://a.example", "https://a.example"},
		{[]string{"https://a.example"}, "https://a.example.org", ""},
		{[]string{"https://a.example"}, "null", ""},
		{[]string{"*"}, "https://a.example", "*"},
	} {
		s := serve(t, st, "", server.CORS(c.allowed...))
		for _, method := range []string{"GET", "OPTIONS"} {
			if got := s.ask(method, "/c/1", "Origin", c.origin).Header().Get("Access-Control-Allow-Origin"); got != c.want {
				t.Errorf("%s under %q from %s: got %q", method, c.allowed, c.origin, got)
			}
		}
	}
	for _, origin := range []string{"", "null", "a.example", "https://a.example/viewer", "https://*.example"} {
		if _, err := server.New(t.Context(), a, server.CORS(origin)); !errors.Is(err, fs.ErrInvalid) {
			t.Errorf("%q: got %v", origin, err)
		}
	}
}

const writeFiles = `
import sys, numpy as np, tifffile, xarray as xr
rng = np.random.default_rng(1)
data = xr.Dataset({
    "t": (("time", "y", "x"), rng.normal(size=(3, 130, 301)).astype("f4"), {"units": "K"}),
    "fine": (("y", "x"), rng.integers(0, 9, (130, 301))), "crs": ((), 7),
}, {"time": [1, 2, 3], "name": ("time", np.array(["a", "", "größe"], object))})
data.to_netcdf(sys.argv[1] + "/a.nc", encoding={"t": {"zlib": True, "chunksizes": (2, 64, 200)}, "fine": {"chunksizes": (3, 5)}})
data.drop_vars("fine").to_netcdf(sys.argv[1] + "/classic.nc", format="NETCDF3_64BIT", unlimited_dims=["time"])
tifffile.imwrite(sys.argv[1] + "/a.tif", rng.integers(0, 999, (5, 901, 700), "u2"), compression="lzw", byteorder=">")
np.save(sys.argv[1] + "/a.npy", np.asfortranarray(rng.normal(size=(700, 500))))
`

func TestFilesOfOtherFormats(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	testenv.RunPython(t, "formats", "-c", writeFiles, dir)
	for _, name := range []string{"a.nc", "a.nc/t", "classic.nc", "a.tif", "a.npy"} {
		at, err := location.Open(ctx, filepath.Join(dir, name))
		succeed(t, err)
		s := serve(t, at.Store, at.Path)
		if got := s.ask("GET", "/zarr.json").Body.String(); strings.Contains(got, "codecs.") || strings.Contains(got, `"big"`) {
			t.Errorf("%s is served with the file's codecs: %s", name, got)
		}
		web := httptest.NewServer(s)
		remote, err := httpstore.Open(ctx, web.URL)
		succeed(t, err)
		var digests []string
		for _, side := range []*location.Location{at, {Store: remote}} {
			node, err := zarr.OpenNode(ctx, side.Store, side.Path)
			succeed(t, err)
			report, err := dataset.Verify(ctx, node, func(f dataset.Finding) { t.Errorf("%s: %v", name, f) })
			succeed(t, err)
			digests = append(digests, report.Digest)
		}
		if digests[0] != digests[1] || digests[0] == "" {
			t.Errorf("%s: the digests are %q", name, digests)
		}
		web.Close()
		succeed(t, at.Close())
	}
}

func FuzzRequest(f *testing.F) {
	st := store.Memory()
	plain(f, st, "private", []byte(secret), zarr.Attrs{"note": secret})
	plain(f, st, "open/a", []byte{1, 2, 3}, nil)
	s := serve(f, st, "open")
	f.Add("/a/c/0", "bytes=1-")
	f.Add("/a/c/0", "bytes=-9223372036854775808")
	f.Add("/../private/zarr.json", "bytes=0-9223372036854775807")
	f.Fuzz(func(t *testing.T, path, ranges string) {
		if answer := s.ask("GET", path, "Range", ranges); answer.Code >= 500 || strings.Contains(answer.Body.String(), secret) {
			t.Errorf("got %d and %q", answer.Code, answer.Body)
		}
	})
}
