package location

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/store/internal/objectstore"
	"github.com/gozarr/zarr/store/remote"
)

const sampleParquet = "../../internal/virtual/refstore/testdata/pyarrow.parquet"

func writeTree(t *testing.T, files map[string]string) (root string) {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	for name, content := range files {
		name = filepath.Join(root, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, []byte(content), 0o666))
	}
	if err != nil {
		t.Fatal(err)
	}
	return root
}

// readTarget writes references to target as root/a/refs.json, and reads it through the location text.
func readTarget(t *testing.T, root, text, target string, opts ...Option) (string, error) {
	t.Helper()
	refs := fmt.Sprintf(`{".zgroup": "{}", "k": [%q, 1, 2]}`, target)
	if err := os.WriteFile(filepath.Join(root, "a", "refs.json"), []byte(refs), 0o666); err != nil {
		t.Fatal(err)
	}
	l, err := Open(t.Context(), text, opts...)
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	data, err := objects.Read(t.Context(), l.Store, "k", 2)
	if errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%s reads as the fill value: %v", target, err)
	}
	return string(data), err
}

// targetCase wants two bytes, or else an error that holds the text.
type targetCase struct{ target, allow, want string }

func checkTargets(t *testing.T, root, text string, cases []targetCase, opts ...Option) {
	t.Helper()
	for _, c := range cases {
		got, err := readTarget(t, root, text, c.target, append(opts, Allow(strings.FieldsFunc(c.allow, func(r rune) bool { return r == '|' })...))...)
		if len(c.want) == 2 && got != c.want || len(c.want) != 2 && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s with %q allowed gives %q and %v, want %q", c.target, c.allow, got, err, c.want)
		}
	}
}

var targetFiles = map[string]string{"a/x": ".in", "a/p%20 q": ".sp", "a-more/x": ".mo", "b/x": ".bb", "b/deep/x": ".de"}

func TestLocalReferences(t *testing.T) {
	root := writeTree(t, targetFiles)
	at := func(name string) string { return filepath.Join(root, name) }
	if err := errors.Join(os.Symlink(at("b/x"), at("a/link")), os.Symlink(at("b/deep"), at("a/folder"))); err != nil {
		t.Skip(err)
	}
	checkTargets(t, root, at("a/refs.json"), []targetCase{
		{"x", "", "in"}, {"../a/./x", "", "in"}, {at("a/x"), "", "in"}, {"file://" + at("a/x"), "", "in"}, {"p%20 q", "", "sp"},
		{"gone", "", at("a/gone") + " is missing"}, {"gone/../x", "", "gone"},
		{"../a-more/x", "", "--allow " + at("a-more")}, {"../a-more/x", at("a"), "--allow"}, {"../a-more/x", at("b") + "|" + at("a-more"), "mo"},
		{"link", "", at("b/x")}, {"link", at("b/x"), "bb"}, {"folder/x", "", "--allow"}, {"folder/x", at("a/folder"), "de"},
		{"folder/../x", at("b/deep"), "--allow"}, {"folder/../x", at("b"), "bb"},
		{"ftp://host.invalid/x", "", "scheme"},
	})
	if _, err := Open(t.Context(), at("a/refs.json"), Allow("")); !errors.Is(err, ErrInvalid) {
		t.Errorf("an empty prefix gives %v", err)
	}
}

// fileServer serves the files of a folder, and notes the secrets that each request carries.
type fileServer struct {
	*httptest.Server
	mu      sync.Mutex
	secrets []string
}

func serveFiles(t *testing.T, root string) *fileServer {
	s := &fileServer{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		s.mu.Lock()
		s.secrets = append(s.secrets, r.Header.Get("X-Token")+","+password+","+r.URL.Query().Get("q"))
		s.mu.Unlock()
		data, err := os.ReadFile(filepath.Join(root, r.URL.Path))
		if err != nil {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("ETag", `"1"`)
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(string(data)))
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *fileServer) lastSecrets() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.secrets) == 0 {
		return "no request"
	}
	return s.secrets[len(s.secrets)-1]
}

func TestWebReferences(t *testing.T) {
	root := writeTree(t, targetFiles)
	home, other := serveFiles(t, root), serveFiles(t, root)
	local := filepath.Join(root, "a", "x")
	checkTargets(t, root, home.URL+"/a/refs.json", []targetCase{
		{"x", "", "in"}, {"p%20 q", "", "sp"}, {home.URL + "/a/p%2520%20q", "", "sp"}, {"gone", "", "is missing"},
		{"../a-more/x", "", "--allow " + home.URL + "/a-more"}, {"../a-more/x", home.URL + "/a-more/", "mo"}, {"../../x", "", "leads above"},
		{home.URL + "/a/%2e%2e/b/x", "", "--allow"}, {home.URL + "/a/..%2Fb/x", "", "escaped slash"}, {`..\b/x`, "", "backslash"},
		{other.URL + "/a/x", "", "--allow " + other.URL + "/a"}, {other.URL + "/a-more/x", other.URL + "/a", "--allow"},
		{local, root, "never reach"}, {"file://" + local, root, "never reach"},
	})
	if got := other.lastSecrets(); got != "no request" {
		t.Error("a server that is not allowed got a request")
	}
}

func TestSecretsStayWithTheirServer(t *testing.T) {
	root := writeTree(t, targetFiles)
	home, other := serveFiles(t, root), serveFiles(t, root)
	signed := func(url, secret string) string {
		return strings.Replace(url, "://", "://user:"+secret+"@", 1) + "?q=" + secret
	}
	web, local := signed(home.URL+"/a/refs.json", "home"), filepath.Join(root, "a", "refs.json")
	for _, c := range []struct {
		text, target string
		allow        []string
		server       *fileServer
		want         string
	}{
		{web, "x", nil, home, "token,home,home"},
		{web, other.URL + "/b/x", []string{other.URL}, other, ",,"},
		{web, other.URL + "/b/x", []string{other.URL, signed(other.URL+"/b", "prefix")}, other, ",prefix,prefix"},
		{web, signed(other.URL+"/b/x", "own"), []string{other.URL}, other, ",own,own"},
		{local, other.URL + "/b/x", []string{other.URL, root}, other, "token,,"},
		{local, other.URL + "/b/x", []string{other.URL, signed(home.URL, "home")}, other, ",,"},
	} {
		_, err := readTarget(t, root, c.text, c.target, Allow(c.allow...), Remote(remote.Header("X-Token", "token")))
		if got := c.server.lastSecrets(); err != nil || got != c.want {
			t.Errorf("%s with %q allowed: %v, and the server got %q, want %q", c.target, c.allow, err, got, c.want)
		}
	}
	_, err := readTarget(t, root, web, signed(other.URL+"/b/x", "hidden"))
	if err == nil || strings.Contains(err.Error(), "hidden") || strings.Contains(err.Error(), "user") {
		t.Errorf("the refusal is %v", err)
	}
}

func TestBucketReferences(t *testing.T) {
	root := writeTree(t, targetFiles)
	service := serveFiles(t, root)
	checkTargets(t, root, "s3://a/refs.json", []targetCase{
		{"x", "", "in"}, {"s3a://a/x", "", "in"}, {"../b/x", "", "leads above"}, {"s3://a-more/x", "", "--allow s3://a-more/"},
		{"s3://b/deep/x", "s3://b/deep", "de"}, {"s3://b/deep/../x", "s3://b/deep", "--allow"},
	}, Remote(remote.Anonymous(), remote.Endpoint(service.URL)))

	g := guard{settings: &settings{remote: []remote.Option{remote.Endpoint(service.URL), remote.AccessKey("name", "secret")}}, service: "s3"}
	if got := objectstore.Apply(g.optionsFor(address{origin: "az://b"})); got.Endpoint+got.KeyName+got.Secret != "" {
		t.Errorf("another service gets %+v", got)
	}
}

func TestParquetReferences(t *testing.T) {
	root := writeTree(t, map[string]string{"a/data": "abcdef"})
	for _, name := range []string{"refs.parquet", "plain"} {
		if err := os.CopyFS(filepath.Join(root, "a", name), os.DirFS(sampleParquet)); err != nil {
			t.Fatal(err)
		}
		for _, base := range []string{root, serveFiles(t, root).URL} {
			l, err := Open(t.Context(), base+"/a/"+name+"/g/v")
			if err == nil {
				_, err = l.FindFile(t.Context())
			}
			if err != nil {
				t.Fatal(err)
			}
			data, err := objects.Read(t.Context(), l.Store, l.Path+"/0.1", 2)
			if err := errors.Join(err, l.Close()); err != nil || string(data) != "cd" {
				t.Errorf("%s gives %q and %v", l, data, err)
			}
		}
		if _, err := Open(t.Context(), filepath.Join(root, "a", name, "new"), Writable()); !errors.Is(err, errs.ErrReadOnly) {
			t.Errorf("writing into %s gives %v", name, err)
		}
	}
}
