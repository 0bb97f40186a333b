package runfolder

import "testing"

func TestParentKeepsTheSpelling(t *testing.T) {
	for text, want := range map[string][2]string{
		"s3://b/my run/é/z/":               {"s3://b/my run/é/", "z"},
		"gs://b/#1/100%/a%20b.cloudpickle": {"gs://b/#1/100%/", "a%20b.cloudpickle"},
		"az://b":                           {"az://b", ""},
		"file:///my%20run/a%20b":           {"file:///my%20run/", "a b"},
		"HTTPS://u:p@h/a%2Fb/c%20d/?k=x/y": {"HTTPS://u:p@h/a%2Fb/?k=x/y", "c d"},
		"http://h/z#part/2":                {"http://h/#part/2", "z"},
		"http://h?k=x/y":                   {"http://h?k=x/y", ""},
	} {
		if dir, name := Parent(text); [2]string{dir, name} != want {
			t.Errorf("%s: got %q and %q, want %q", text, dir, name, want)
		}
	}
}
