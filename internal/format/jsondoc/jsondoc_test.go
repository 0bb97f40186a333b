package jsondoc

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestMalformedDocumentsAreRefused(t *testing.T) {
	for _, text := range []string{"", "{", `{"a":1,}`, "[1,]", "[,1]", "[1 2]", `{a:1}`, `"\x"`, `"\u12"`, "01", "1.", "nan", "{} {}", "<html>", strings.Repeat("[", 1e5)} {
		if value, err := Parse([]byte(text)); err == nil {
			t.Errorf("%.20q gave %v", text, value)
		}
	}
}

type release [2]int

func (r release) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%d.%d", r[0], r[1]), nil }

func TestAValueWithATextFormIsStoredAsText(t *testing.T) {
	if got, err := Normalize(release{1, 26}); got != "1.26" || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
}

// What encoding/json reads must read alike, and whatever is read must survive a rewrite.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{`{"a": [1.50, -0, NaN, "\u00e9\n\ud83c\udf0d"], "b": {"c": null}}`, `["\ud83d", true, -Infinity, 1e400]`, `{"":"é"}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		value, err := Parse(data)
		if json.Valid(data) && utf8.Valid(data) && len(data) < MaxDepth && !bytes.Contains(bytes.ToLower(data), []byte(`\ud`)) {
			decoder := json.NewDecoder(bytes.NewReader(data))
			decoder.UseNumber()
			var want any
			if wantErr := decoder.Decode(&want); wantErr != nil || err != nil || !reflect.DeepEqual(value, want) {
				t.Fatalf("got %v, %v; want %v, %v", value, err, want, wantErr)
			}
		}
		if err != nil {
			return
		}
		first, err := Format(value, " ")
		if err != nil {
			t.Fatal(err)
		}
		value, err = Parse(first)
		if second, _ := Format(value, " "); err != nil || !bytes.Equal(first, second) {
			t.Fatalf("%s became %s, %v", first, second, err)
		}
	})
}
