package icestore

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/store"
)

// In the samples, chunk i of "virtual" is byte i%10 of the file "day i/10.bin". Chunk 1 has
// the ETag "abc", and chunk 2 a time at the start of 2020. In version 2, chunk 3 is relative.
func TestVirtualChunks(t *testing.T) {
	old, recent, plain, short := t.TempDir(), t.TempDir(), store.Memory(), store.Memory()
	for dir, year := range map[string]int{old: 2019, recent: 2021} {
		put(t, store.Local(dir), "day 0.bin", []byte("0123456789"))
		when := time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)
		if err := os.Chtimes(filepath.Join(dir, "day 0.bin"), when, when); err != nil {
			t.Fatal(err)
		}
	}
	put(t, plain, "day 0.bin", []byte("0123456789"))
	put(t, short, "day 0.bin", []byte("01"))
	oldWeb, _ := serve(t, old, new(opens))
	recentWeb, _ := serve(t, recent, new(opens))

	for _, folder := range samples {
		for _, c := range []struct {
			archive      store.Store
			chunk, fails string
		}{
			{plain, "0", ""},
			{plain, "3", ""},
			{plain, "1", "gives no ETag"},
			{plain, "2", "gives no time"},
			{plain, "10", "is missing"},
			{short, "4", "is truncated"},
			{store.Local(old), "1", "has changed"},
			{store.Local(old), "2", ""},
			{new(opens).of(store.Local(old)), "2", ""},
			{store.Local(recent), "2", "has changed"},
			{oldWeb, "1", ""},
			{oldWeb, "2", ""},
			{recentWeb, "2", "has changed"},
		} {
			s := open(t, store.Local(folder), "main", below("s3://archive/", c.archive))
			got, err := read(t.Context(), s, "virtual/c/"+c.chunk)
			switch {
			case c.fails == "" && string(got) == c.chunk:
			case c.fails != "" && err != nil && strings.Contains(err.Error(), c.fails) && !errors.Is(err, fs.ErrNotExist):
			default:
				t.Errorf("%s, chunk %s in %T: %q, %v; want the error %q", folder, c.chunk, c.archive, got, err, c.fails)
			}
		}
	}
}

func TestVirtualChunksAreRefusedByDefault(t *testing.T) {
	for _, folder := range samples {
		s := open(t, store.Local(folder), "main", Options{})
		_, err := values(t.Context(), s, "virtual")
		for _, want := range []string{"s3://archive/day ", "not allowed", "without credentials", "eu-west-2"} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("the error %v lacks %q", err, want)
			}
		}
		var urls []string
		err = s.EachURL(t.Context(), func(url string) error {
			urls = append(urls, url)
			return nil
		})
		slices.Sort(urls)
		if urls = slices.Compact(urls); err != nil || len(urls) != 10 || urls[9] != "s3://archive/day 9.bin" {
			t.Errorf("the files are %q, %v", urls, err)
		}
	}
}

func TestLocations(t *testing.T) {
	for location, want := range map[string]string{
		"S3://bucket/a%3Fb%23c?versionId=1": "s3://bucket/a?b#c",
		"s3://bucket/100%/%2":               "s3://bucket/100%/%2",
		"file://localhost/data/%C3%A9":      "file:///data/é",
		"https://host/a%20b?key=1":          "https://host/a%20b?key=1",
	} {
		if got, err := unescaped(location); got != want {
			t.Errorf("%s: %s, %v", location, got, err)
		}
	}
	for location, want := range map[string]error{
		"":                     errs.ErrDamaged,
		"data/a.nc":            errs.ErrDamaged,
		"/data/x://y":          errs.ErrDamaged,
		"s3://bucket/a//b":     errors.ErrUnsupported,
		"gs://bucket/a/%2E./b": errors.ErrUnsupported,
	} {
		if got, err := unescaped(location); !errors.Is(err, want) {
			t.Errorf("%s: %s, %v", location, got, err)
		}
	}
	if got := WithoutSecrets("https://me:secret@host/a@b?key=secret"); got != "https://host/a@b" {
		t.Errorf("without secrets: %s", got)
	}
	r := must.Get(Open(t.Context(), store.Local(samples[1]), Options{}))
	if got, err := r.absolute(t.Context(), "vcc://other/a"); err == nil {
		t.Errorf("an unknown container gives %s", got)
	}
}

func TestATimeMayLoseItsDecimalPlaces(t *testing.T) {
	for nanoseconds, want := range map[int64]bool{
		123456789: true, 123456700: true, 123456955: true, 123456000: true, 123000000: true, 0: true, 1e9: true,
		123458789: false, 119456789: false, 125000000: false, -1e9: false,
	} {
		if got := isKeptTime(time.Unix(1e9, nanoseconds), time.Unix(1e9, 123456789)); got != want {
			t.Errorf("%d nanoseconds: %v", nanoseconds, got)
		}
	}
}
