package pickle_test

import (
	"errors"
	"reflect"
	"testing"

	"github.com/gozarr/zarr/sweep/pickle"
)

func TestEmbeddedFieldsGoByStoredName(t *testing.T) {
	type Train struct {
		Loss int `pickle:"train"`
		Step int
	}
	type Valid struct {
		Loss int `pickle:"valid"`
	}
	type Result struct {
		Train
		*Valid
		*Result
		Step int
	}
	value := Result{Train: Train{Loss: 1}, Valid: &Valid{2}, Step: 3}
	data, err := pickle.Marshal(value)
	var stored map[string]int
	var back Result
	if err := errors.Join(err, pickle.Unmarshal(data, &stored), pickle.Unmarshal(data, &back)); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(stored, map[string]int{"train": 1, "valid": 2, "Step": 3}) || !reflect.DeepEqual(back, value) {
		t.Errorf("stored %v, and read %+v", stored, back)
	}

	type Warmup struct{ Step int }
	if _, err := pickle.Marshal(struct {
		Train
		Warmup
	}{}); !errors.Is(err, pickle.ErrType) {
		t.Errorf("two fields of one name and depth gave the error %v", err)
	}
}
