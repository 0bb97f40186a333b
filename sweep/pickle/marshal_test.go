package pickle_test

import (
	"encoding/hex"
	"errors"
	"math"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/sweep/pickle"
)

func init() { testenv.SeedProperties() }

func TestPythonReadsWhatWeWrite(t *testing.T) {
	type Base struct{ Seed int }
	type result struct {
		Base
		Loss    float32 `pickle:"loss"`
		Skipped int     `pickle:"-"`
		Next    *result
		private int
	}
	type point struct {
		ID uint8
		At float64
	}
	grid := must.Get(nd.ViewOf([]int16{0, 1, 2, 3, 4, 5}, 2, 3))
	noon := time.Date(2024, 2, 29, 12, 0, 0, 6999, time.FixedZone("", -3600))
	cases := []struct {
		value any
		want  string
	}{
		{[]any{nil, true, -1.5, math.Inf(1), 2i, "π", []byte("a"), pickle.ByteArray("b")}, `[None, True, -1.5, inf, 2j, '\u03c0', b'a', bytearray(b'b')]`},
		{[]any{255, int16(256), -1, math.MinInt64, uint64(math.MaxUint64), big.NewInt(-128), new(big.Int).Lsh(big.NewInt(-1), 64)},
			"[255, 256, -1, -9223372036854775808, 18446744073709551615, -128, -18446744073709551616]"},
		{strings.Repeat("x", 300), "'" + strings.Repeat("x", 300) + "'"},
		{pickle.Tuple{pickle.Tuple{}, pickle.Set{1}, pickle.FrozenSet{}, []float64{}, pickle.Range{Stop: 5, Step: 2}}, "((), {1}, frozenset(), [], range(0, 5, 2))"},
		{map[[2]int][]float64{{2, 1}: {0.5}, {1, 9}: nil}, "{(1, 9): [], (2, 1): [0.5]}"},
		{result{Base{4}, 0.5, 1, nil, 2}, "{'Seed': 4, 'loss': 0.5, 'Next': None}"},
		{pickle.OrderedDict{{Key: "b", Value: 1}}, "OrderedDict({'b': 1})"},
		{noon, "datetime.datetime(2024, 2, 29, 12, 0, 0, 6, tzinfo=datetime.timezone(datetime.timedelta(days=-1, seconds=82800)))"},
		{[]any{pickle.DateTime{Time: noon}, pickle.Date{Time: noon}, -time.Millisecond},
			"[datetime.datetime(2024, 2, 29, 12, 0, 0, 6), datetime.date(2024, 2, 29), datetime.timedelta(days=-1, seconds=86399, microseconds=999000)]"},
		{grid, "('int16', (2, 3), [[0, 1, 2], [3, 4, 5]])"},
		{must.Get(grid.Transpose()), "('int16', (3, 2), [[0, 3], [1, 4], [2, 5]])"},
		{must.Get(nd.New(nd.Float16, 0, 2)), "('float16', (0, 2), [])"},
		{must.Get(nd.ViewAs([]int64{3}, nd.Timedelta("ns", 1))), "('timedelta64[ns]', (), 3)"},
		{must.Get(nd.ViewOf([]point{{1, 2}}, 1)), `("[('ID', 'u1'), ('At', '<f8')]", (1,), [(1, 2.0)])`},
		{must.Get(nd.New(must.Get(nd.ParseDType("{a:{b:int8[2]}}")), 0)), `("[('a', [('b', 'i1', (2,))])]", (0,), [])`},
		{must.Get(nd.ViewOf([]string{"a", "bc"}, 2, 1)), "('object', (2, 1), [['a'], ['bc']])"},
		{pickle.Scalar{View: must.Get(nd.ViewOf([]float32{0.25}))}, "np.float32(0.25)"},
		{pickle.Object{Class: pickle.Global{Module: "argparse", Name: "Namespace"}, State: Base{3}}, "Namespace(Seed=3)"},
		{pickle.Object{Class: pickle.Global{Module: "collections", Name: "deque"}, Called: true, Items: []any{1}}, "deque([1])"},
	}
	args := []string{"testdata/describe.py"}
	var want []string
	for _, c := range cases {
		args, want = append(args, hex.EncodeToString(must.Get(pickle.Marshal(c.value)))), append(want, c.want)
	}
	got := strings.Split(strings.TrimSpace(string(testenv.RunPython(t, "zarr", args...))), "\n")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestSamplesSurviveRewriting(t *testing.T) {
	for name, pickles := range samples(t) {
		var first, second any
		if err := pickle.Unmarshal(pickles[3], &first); err != nil {
			t.Fatal(name, err)
		}
		if err := pickle.Unmarshal(must.Get(pickle.Marshal(first)), &second); err != nil {
			t.Fatal(name, err)
		}
		if diff := cmp.Diff(first, second, byValue, cmpopts.IgnoreFields(pickle.Array{}, "Descr")); diff != "" {
			t.Errorf("%s (-first +second):\n%s", name, diff)
		}
	}
}

func TestGoValuesRoundTrip(t *testing.T) {
	type value struct {
		Small  int8
		Large  uint64
		Signed []int64
		Floats []float64
		Narrow [2]float32
		Named  map[string]*bool
		Blob   []byte
	}
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.Make[value]().Draw(t, "value")
		var got value
		if err := pickle.Unmarshal(must.Get(pickle.Marshal(want)), &got); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestRefusesWhatPythonCouldNotLoad(t *testing.T) {
	loop := []any{nil}
	loop[0] = loop
	if _, err := pickle.Marshal(loop); !errors.Is(err, errs.ErrLimit) {
		t.Errorf("a list that contains itself: %v", err)
	}
	for i, value := range []any{
		make(chan int),
		"\xff",
		errors.New("has no exported fields"),
		pickle.Set{map[int]int{}},
		map[struct{ A int }]int{{1}: 1},
		time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC),
		pickle.Range{},
		pickle.Object{},
		pickle.ObjectArray{Shape: []int{2}},
		must.Get(nd.New(must.Get(nd.ParseDType("bfloat16")), 1)),
		nd.View{},
	} {
		if _, err := pickle.Marshal(value); !errors.Is(err, pickle.ErrType) {
			t.Errorf("value %d, a %T: %v", i, value, err)
		}
	}
}
