package cf

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/nd"
)

// TestDatesAgreeWithCftime takes its seed from SEED.
func TestDatesAgreeWithCftime(t *testing.T) {
	var cases []struct {
		Type, Data string
		Attrs      map[string]any
		Dates      []string
	}
	output := testenv.RunPython(t, "formats", "testdata/dates.py", cmp.Or(os.Getenv("SEED"), "1"))
	if err := json.Unmarshal(output, &cases); err != nil || len(cases) == 0 {
		t.Fatalf("%d cases: %v", len(cases), err)
	}
	for _, c := range cases {
		dtype, _ := nd.ParseDType(c.Type)
		data, _ := hex.DecodeString(c.Data)
		e, _ := Of(dtype, nd.Fill{}, c.Attrs)
		dates, err := e.Dates()
		if err != nil {
			t.Fatalf("%v: %v", c.Attrs, err)
		}
		got, err := dates.Append(nil, data)
		if err != nil || len(got) != len(c.Dates) {
			t.Fatalf("%v: %d dates, %v", c.Attrs, len(got), err)
		}
		coordinate, _ := NewCoordinate(e, data)
		for i, date := range got {
			if date.String() != c.Dates[i] {
				t.Errorf("%s %s in %v: got %s, want %s", c.Type, coordinate.Format(i), c.Attrs, date, c.Dates[i])
			}
			period, err := dates.Period(c.Dates[i])
			if err != nil || coordinate.CompareTo(period.Start)(i) < 0 || coordinate.CompareTo(period.Latest)(i) > 0 {
				t.Errorf("%s does not lead back to %s %s in %v: %v", c.Dates[i], c.Type, coordinate.Format(i), c.Attrs, err)
			}
		}
	}
}

func TestDatesAreRightOrRefused(t *testing.T) {
	for _, c := range []struct {
		encoding string
		stored   any
		want     string
	}{
		{`int64 "units":"nanoseconds since 1970-01-01"`, 1_600_000_000_000_000_001, "[2020-09-13T12:26:40.000000001]"},
		{`uint64 "units":"nanoseconds since 1970-01-01"`, uint64(1<<63 + 1), "[2262-04-11T23:47:16.854775809]"},
		{`datetime64[ns]`, -1, "[1969-12-31T23:59:59.999999999]"},
		{`datetime64[s]`, math.MinInt64, "[]"},
		{`int16 "units":"days since 2000-01-01","scale_factor":0.25`, 5, "[2000-01-02T06:00:00]"},
		{`int16 "units":"DAYS SINCE 1582-10-04_06:00:00"`, 1, "[1582-10-15T06:00:00]"},
		// These two are the examples in section 4.4 of CF. cftime overlooks a zone of one digit.
		{`int16 "units":"seconds since 1992-10-8 15:15:42.5 -6:00"`, 0, "[1992-10-08T21:15:42.500000]"},
		{`int16 "units":"days since 1989-12-31 18:00:00 -6"`, 0, "[1990-01-01T00:00:00]"},
		{`int32 "units":"seconds since 2016-12-31","calendar":"tai"`, 86400, "[2017-01-01T00:00:00]"},
		{`int32 "units":"seconds since 2016-12-31","calendar":"utc"`, 86400, "leap seconds"},
		{`int16 "units":"days since 1-7-15","calendar":"none"`, 1, "has no dates"},
		{`int16 "units":"days since 1-1-1","month_lengths":[34,31,32,30,29,27,28,28,28,32,32,34]`, 1, "month_lengths"},
		{`int16 "units":"days since 0000-01-01"`, 1, "no year 0"},
		{`int16 "units":"days since -0001-01-01","calendar":"julian"`, 1, "no year -1"},
		{`int16 "units":"days since 0001-01-01"`, -1, "outside the years"},
		{`float32 "units":"days since 2000-01-01"`, float32(9.96921e36), "outside the years"},
		{`int64 "units":"days since 2000-01-01"`, math.MaxInt64, "outside the years"},
		{`int16 "units":"months since 2000-01-01"`, 1, "not a unit of time with a fixed length"},
		{`int16 "units":"years since 2000-01-01","calendar":"noleap"`, 1, "not a unit of time with a fixed length"},
		{`int16 "units":"days since 2000-01-01 00:00 EST"`, 1, "not a date"},
	} {
		e := encoding(t, c.encoding)
		element, _ := nd.NewFill(e.dtype, c.stored)
		var got []Date
		dates, err := e.Dates()
		if err == nil {
			got, err = dates.Append(nil, element.Bits())
		}
		if !strings.Contains(fmt.Sprint(got, err), c.want) || strings.HasPrefix(c.want, "[") != (err == nil) {
			t.Errorf("%s: got %v, %v; want %s", c.encoding, got, err, c.want)
		}
	}
}

func TestOnlyGregorianDatesAreTimes(t *testing.T) {
	for date, want := range map[Date]bool{
		{1582, 10, 15, 0, 0, 0, 1, gregorian}: true,
		{1582, 10, 4, 0, 0, 0, 0, gregorian}:  false,
		{1582, 10, 4, 0, 0, 0, 0, proleptic}:  true,
		{2001, 2, 29, 0, 0, 0, 0, proleptic}:  false,
		{2001, 2, 1, 0, 0, 0, 0, "noleap"}:    false,
		{2001, 2, 1, 0, 0, 0, 0, "tai"}:       false,
		{}:                                    false,
	} {
		got, ok := date.Time()
		if ok != want || ok && got.Format(time.DateOnly) != date.String()[:10] {
			t.Errorf("%#v: got %v, %v", date, got, ok)
		}
	}
}

func FuzzDates(f *testing.F) {
	f.Add("days since -1-1-1 0:0:0.5 -6", "noleap", 1.5)
	f.Add("ns since 1582-10-04", "", -1e30)
	f.Fuzz(func(t *testing.T, units, calendar string, x float64) {
		e, _ := Of(nd.Float64, nd.Fill{}, map[string]any{"units": units, "calendar": calendar})
		dates, err := e.Dates()
		if err != nil {
			return
		}
		if text, ok := dates.Format(x); ok {
			if _, err := dates.Period(text); err != nil {
				t.Fatal(err)
			}
		}
	})
}
