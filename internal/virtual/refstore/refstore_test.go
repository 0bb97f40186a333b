package refstore

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/storetest"
)

const alphabet = "abcdefghijklmnopqrstuvwxyz"

func put(t testing.TB, st store.Writer, key, value string) {
	t.Helper()
	if err := st.Put(t.Context(), key, []byte(value), store.Condition{}); err != nil {
		t.Fatal(err)
	}
}

// sampleTargets resolves each URL as a key of the store that it returns.
func sampleTargets(t testing.TB) (Targets, store.Writer) {
	files := store.Memory()
	put(t, files, "data", alphabet)
	put(t, files, "whole", "WH")
	resolve := func(_ context.Context, url string) (Target, error) {
		return Target{Store: files, Key: url, Name: url}, nil
	}
	return Targets{Resolve: resolve}, files
}

func openText(t testing.TB, text string, targets Targets) *Store {
	t.Helper()
	parsed, err := parseJSON(t.Context(), text)
	if err != nil {
		t.Fatal(err)
	}
	return newStore(parsed, targets)
}

// contents lists a store and reads all but its documents, which must agree with their entries.
func contents(ctx context.Context, s *Store) (map[string]string, error) {
	values := map[string]string{}
	for entry, err := range s.List(ctx, "", true) {
		if err != nil {
			return nil, err
		}
		object, err := s.Open(ctx, entry.Key, store.Range{})
		if err != nil {
			return nil, err
		}
		data, err := objects.ReadAll(ctx, object, 1<<20)
		if err := errors.Join(err, object.Close()); err != nil {
			return nil, err
		}
		if entry.Size != object.Size() || entry.Version != object.Version() || entry.Version == "" {
			return nil, fmt.Errorf("%+v is opened with size %d and version %q", entry, object.Size(), object.Version())
		}
		if !strings.Contains(entry.Key, ".z") {
			values[entry.Key] = string(data)
		}
	}
	return values, nil
}

func wantContents(t *testing.T, s *Store, want map[string]string) {
	t.Helper()
	got, err := contents(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestStoreContracts(t *testing.T) {
	for _, kind := range []string{"inline", "whole", "range"} {
		t.Run(kind, func(t *testing.T) {
			storetest.RunReading(t, func(t *testing.T, values map[string][]byte) store.Store {
				targets, files := sampleTargets(t)
				refs := map[string]any{}
				for key, value := range values {
					switch kind {
					case "inline":
						refs[key] = "base64:" + base64.StdEncoding.EncodeToString(value)
					case "whole":
						put(t, files, key, string(value))
						refs[key] = []any{key}
					default:
						put(t, files, key, "before"+string(value)+"after")
						refs[key] = []any{key, len("before"), len(value)}
					}
				}
				text, err := json.Marshal(refs)
				if err != nil {
					t.Fatal(err)
				}
				return openText(t, string(text), targets)
			})
		})
	}
}

const version1 = `{"refs": {".zgroup": {"zarr_format": 2}, "object": {"a": NaN}, "text": "a\u00e9", "a\/b": "base64:AP8=",
	"twice": "old", "twice": "new", "v/0.a": "replaced", "named": ["{{u}}", 1, 2.0], "called": ["{{ f(c='who') }}"]},
	"templates": {"u": "data", "f": "{{c}}le"},
	"gen": [{"key": "v/{{i}}.{{j}}", "url": "{{u}}", "offset": "{{(i + 1) * 2}}", "length": 3,
		"dimensions": {"i": {"start": 4, "stop": -1, "step": -4}, "j": ["a", 7]}},
		{"key": "none", "url": "x", "dimensions": {"i": {"stop": 0}}}],
	"version": 1}`

func TestVersion1(t *testing.T) {
	targets, _ := sampleTargets(t)
	wantContents(t, openText(t, version1, targets), map[string]string{
		"object": `{"a": NaN}`, "text": "aé", "a/b": "\x00\xff", "twice": "new", "named": "bc", "called": "WH",
		"v/0.a": "cde", "v/0.7": "cde", "v/4.a": "klm", "v/4.7": "klm",
	})
}

func TestCutJSONIsDamaged(t *testing.T) {
	for n := range len(version1) {
		if _, err := parseJSON(t.Context(), version1[:n]); !errors.Is(err, errs.ErrDamaged) {
			t.Fatalf("cut to %d bytes: %v", n, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	gen := func(entry string) string { return `{"version": 1, "refs": {".zgroup": "{}"}, "gen": [` + entry + `]}` }
	ref := func(value string) string { return `{".zgroup": "{}", "k": ` + value + `}` }
	for text, want := range map[string]error{
		`{"name": "other JSON"}`:          ErrOtherJSON,
		`{"version": 2, "refs": {}}`:      errors.ErrUnsupported,
		`{".zgroup": "{}", "../k": "a"}`:  errs.ErrDamaged,
		ref(`["gone", 0, 1]`):             errs.ErrDamaged,
		ref(`["gone"]`):                   errs.ErrDamaged,
		ref(`["data", 20, 7]`):            errs.ErrDamaged,
		ref(`["data", 27, 0]`):            errs.ErrDamaged,
		ref(`["data", 0, -1]`):            errs.ErrDamaged,
		ref(`["data", 1e30, 1]`):          errs.ErrDamaged,
		ref(`["data", 1]`):                errs.ErrDamaged,
		ref(`[null, 0, 1]`):               errs.ErrDamaged,
		ref(`null`):                       errs.ErrDamaged,
		ref(`"base64:*"`):                 errs.ErrDamaged,
		ref(strings.Repeat("[", 100_000)): errs.ErrDamaged,
		gen(`{"key": "k", "url": "data", "offset": "1", "dimensions": {}}`):                           errs.ErrDamaged,
		gen(`{"key": "k", "url": "data", "dimensions": {"i": {"stop": 1, "step": 0}}}`):               errs.ErrDamaged,
		gen(`{"key": "k", "url": "data", "dimensions": {"i": {"stop": 1e6}, "j": {"stop": 100000}}}`): errs.ErrLimit,
	} {
		targets, _ := sampleTargets(t)
		parsed, err := parseJSON(t.Context(), text)
		if err == nil {
			_, err = contents(t.Context(), newStore(parsed, targets))
		}
		if !errors.Is(err, want) || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%.100s gives %v, want %v", text, err, want)
		}
	}
}

// The results are Jinja's.
func TestTemplates(t *testing.T) {
	scope := variables{"i": int64(7), "u": "x", "f": function("{{a}}-{{b}}"), "self": function("{{self()}}")}
	for template, want := range map[string]string{
		"{{ 1 + i * 2 }}": "15", "{{ 10 - 3 - 2 }}": "5", "{{ -i // 2 }}": "-4", "{{ -i % 3 }}": "2", "{{ i % -3 }}": "-2",
		"a{{u ~ i * 2}}b{{u + '}}'}}": "ax14bx}}", "{{ 'f_%03d.nc' % (i + 1) }}": "f_008.nc", `{{ f(a=i, b="q") }}`: "7-q",
	} {
		if got, err := newRenderer(maxWorkForOne).render(template, scope); got != want || err != nil {
			t.Errorf("%s gives %q and %v, want %q", template, got, err, want)
		}
	}
	for _, template := range []string{
		"{{ i / 2 }}", "{{ i ** 2 }}", "{{ 1.5 }}", "{{ i | abs }}", "{{ i", "{{ j }}", "{{-i}}", "{{ i // 0 }}", "{{ u * 9 }}", "{{ f }}", "{{ self() }}",
		"{% if i %}", "{{ 4000000000 * 4000000000 }}", "{{" + strings.Repeat("(", 99) + "1" + strings.Repeat(")", 99) + "}}", "{{ u" + strings.Repeat("~u", 999) + "}}",
	} {
		if got, err := newRenderer(maxWorkForOne).render(template, scope); err == nil {
			t.Errorf("%.40s gives %.40q", template, got)
		}
	}
}

func TestChangedTarget(t *testing.T) {
	const text = `{".zgroup": "{}", "k": ["data", 0, 2]}`
	targets, files := sampleTargets(t)
	version := func(s *Store) store.Version {
		object, err := s.Open(t.Context(), "k", store.Range{})
		if err != nil {
			t.Fatal(err)
		}
		defer object.Close()
		return object.Version()
	}
	s := openText(t, text, targets)
	before := version(s)
	if version(openText(t, strings.Replace(text, "0", "1", 1), targets)) == before {
		t.Error("another range has the same version")
	}
	put(t, files, "data", strings.ToUpper(alphabet))
	if version(openText(t, text, targets)) == before {
		t.Error("the version outlasts a change of the target")
	}
	if _, err := s.Open(t.Context(), "k", store.Range{}); !errors.Is(err, errs.ErrChanged) {
		t.Errorf("reading on after a change gives %v", err)
	}
}

func TestMemoryFollowsTheFile(t *testing.T) {
	const count = 50_000
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, `,"v/%d":["data",%d,100]`, i, i)
	}
	whole := `{"version":1,"refs":{".zgroup":"{}"` + text.String() + "}}"
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	openText(t, whole, Targets{})
	runtime.ReadMemStats(&after)
	if each := (after.TotalAlloc - before.TotalAlloc) / count; each > 40 {
		t.Errorf("each reference allocates %d bytes", each)
	}
}

type unlisted struct{ store.Store }

func openFolder(t *testing.T, folder store.Store) *Store {
	t.Helper()
	opened, err := OpenParquet(t.Context(), folder)
	if err != nil {
		t.Fatal(err)
	}
	targets, _ := sampleTargets(t)
	return opened.Store(targets)
}

func TestParquet(t *testing.T) {
	want := map[string]string{"g/v/1.5": "\xff\x00", "g/v/2.0": "WH", "g/v/4.7": "ab", "scalar/0": "z"}
	for n := range 12 {
		want[fmt.Sprintf("g/v/%d.%d", n/8, n%8)] = alphabet[2*n : 2*n+2]
	}
	for _, engine := range []string{"pyarrow", "fastparquet"} {
		folder := store.Local(filepath.Join("testdata", engine+".parquet"))
		wantContents(t, openFolder(t, unlisted{folder}), want)
		s := openFolder(t, folder)
		wantContents(t, s, want)
		for _, key := range []string{"g/v/1.4", "g/v/3.0", "g/v/0.8", "g/v/5.0", "g/v/00.1", "g/v/0", "g/v/refs.0.parq", ".zmetadata"} {
			if _, err := s.Open(t.Context(), key, store.Range{}); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%s: %s gives %v", engine, key, err)
			}
		}
	}
}

func TestDamagedParquet(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/pyarrow.parquet")); err != nil {
		t.Fatal(err)
	}
	folder := store.Local(dir, store.NoSync())
	data, err := objects.Read(t.Context(), folder, "g/v/refs.0.parq", 1<<20)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := parseRecord(data, 13, 13); !errors.Is(err, errs.ErrDamaged) {
		t.Errorf("too few rows give %v", err)
	}
	s := openFolder(t, folder)
	for _, n := range []int{0, 4, len(data) / 2, len(data) - 1} {
		put(t, folder, "g/v/refs.0.parq", string(data[:n]))
		if _, err := s.Open(t.Context(), "g/v/0.0", store.Range{}); !errors.Is(err, errs.ErrDamaged) {
			t.Errorf("a record cut to %d bytes gives %v", n, err)
		}
	}
	if err := errors.Join(os.RemoveAll(filepath.Join(dir, "g")), os.Remove(filepath.Join(dir, ".zmetadata"))); err != nil {
		t.Fatal(err)
	}
	if _, err := s.Open(t.Context(), "g/v/0.0", store.Range{}); !errors.Is(err, errs.ErrChanged) {
		t.Errorf("a folder that is gone gives %v", err)
	}
}

// exercise reads what it can. Every key that is listed has a reference, so none may be absent.
func exercise(t *testing.T, found index) {
	targets, _ := sampleTargets(t)
	if _, err := contents(t.Context(), newStore(found, targets)); errors.Is(err, fs.ErrNotExist) {
		t.Error(err)
	}
}

func FuzzJSON(f *testing.F) {
	f.Add(version1)
	f.Add(`{".zarray": "{}", "0.0": ["data", 1, 2], "0.1": ["whole"]}`)
	f.Add(`{"version": 1, "gen": [{"key": "{{'%03d' % -i ~ 1}}/.zgroup", "url": "data", "dimensions": {"i": [1]}}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		if parsed, err := parseJSON(t.Context(), text); err == nil && len(parsed.rows) < 1000 {
			exercise(t, parsed)
		}
	})
}

func FuzzParquet(f *testing.F) {
	records, _ := filepath.Glob("testdata/*.parquet/g/v/*.parq")
	for _, name := range records {
		data, err := os.ReadFile(name)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(`{"metadata": {"v/.zarray": {"shape": [3, 4], "chunks": [1, 1]}}, "record_size": 12}`, data)
	}
	f.Fuzz(func(t *testing.T, document string, record []byte) {
		folder := store.Memory()
		put(t, folder, ".zmetadata", document)
		put(t, folder, "v/refs.0.parq", string(record))
		if opened, err := OpenParquet(t.Context(), folder); err == nil {
			exercise(t, opened)
		}
	})
}
