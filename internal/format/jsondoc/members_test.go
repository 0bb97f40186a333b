package jsondoc

import "testing"

func FuzzMembersAgreeWithParse(f *testing.F) {
	for _, seed := range []string{`{}`, `{"a\"b": [1, 20, 0, -3.5, NaN], "c": {"d": "\u00e9"}, "c": null}`, `{"a": [01]}`, `{"a": [1,]}`, `{"a": [1}`, `{"a": 1} 2`, `{"a": "\x"}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := map[string]any{}
		err := Members(text, func(key string, start, end int) error {
			if first, err := First(text[start:]); first != text[start:end] || err != nil {
				t.Errorf("the value of %q is %q, but First gives %q and %v", key, text[start:end], first, err)
			}
			p := parser{text: text[start:end]}
			value, err := p.value(1)
			if err != nil {
				t.Errorf("the value of %q was passed, but gives %v", key, err)
			}
			got[key] = value
			return nil
		})
		p := parser{text: text}
		want, wantErr := p.value(0)
		p.skipSpace()
		_, isObject := want.(map[string]any)
		if sound := wantErr == nil && isObject && p.at == len(text); sound != (err == nil) || sound && !Equal(got, want) {
			t.Errorf("got %v and %v, want %v and %v", got, err, want, wantErr)
		}
	})
}
