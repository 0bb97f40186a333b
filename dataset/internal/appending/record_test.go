package appending

import "testing"

func FuzzRecord(f *testing.F) {
	f.Add([]byte(`{"version":1,"source":"a","dim":"time","lengths":{"v":[3,5]},"writing":true}`))
	f.Add([]byte(`{"version":2,"lengths":{"v":[3,4]},"axes":{"v":0},"replaced":{"v":{"steps":[[1,3]],"shape":[3,2],"objects":2}},"replacing":"saved"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := parseRecord(data)
		if err != nil {
			return
		}
		for path, replaced := range r.Replaced {
			last := -1
			for _, position := range replaced.positions() {
				if position <= last || position >= r.Lengths[path][0] {
					t.Fatalf("the step %d follows %d in an array of length %d", position, last, r.Lengths[path][0])
				}
				last = position
			}
		}
	})
}
