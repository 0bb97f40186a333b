package icechunk

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/gozarr/zarr/internal/virtual/external"
	"github.com/gozarr/zarr/internal/virtual/icestore"
	"github.com/gozarr/zarr/store"
)

// Option is an option of [Open] and [Init].
type Option func(*settings)

type settings struct {
	// places are the stores of virtual chunks, by prefixes that end in a slash.
	places map[string]store.Store
}

func optionsOf(opts []Option) icestore.Options {
	var s settings
	for _, opt := range opts {
		opt(&s)
	}
	return icestore.Options{Targets: s.targets()}
}

// Allow lets virtual chunks be read from st, which holds what lies below a URL such as "s3://bucket/folder"
// or "file:///data". Others are refused: the endpoints that a repository names are never used.
// Of several prefixes the longest counts. Only that of a web URL has escapes.
//
// A chunk that has a checksum is read only if [store.StampOf] shows that its file has not changed.
func Allow(prefix string, st store.Store) Option {
	return func(s *settings) {
		if s.places == nil {
			s.places = map[string]store.Store{}
		}
		s.places[strings.TrimSuffix(prefix, "/")+"/"] = st
	}
}

func (s *settings) targets() external.Targets {
	t := external.Targets{Resolve: s.resolve}
	for _, st := range s.places {
		traits := store.TraitsOf(st)
		t.Traits.Remote = t.Traits.Remote || traits.Remote
		t.Traits.Reads = max(t.Traits.Reads, traits.Reads)
		t.Traits.MergeGap = max(t.Traits.MergeGap, traits.MergeGap)
	}
	return t
}

func (s *settings) resolve(_ context.Context, location string) (external.Target, error) {
	name, longest := icestore.WithoutSecrets(location), ""
	for prefix := range s.places {
		if strings.HasPrefix(location, prefix) && len(prefix) > len(longest) {
			longest = prefix
		}
	}
	if longest == "" {
		return external.Target{}, fmt.Errorf("the virtual chunk lies outside the repository, in %.200q; if you trust that, permit it with the option Allow", name)
	}
	key, err := keyOf(location, longest)
	if err != nil {
		return external.Target{}, fmt.Errorf("the virtual chunk in %.200q: %w", name, err)
	}
	return external.Target{Store: s.places[longest], Key: key, Name: name}, nil
}

// keyOf returns the key of a location below a prefix. It cannot lead out of that.
func keyOf(location, prefix string) (key string, err error) {
	key = location[len(prefix):]
	if strings.HasPrefix(location, "http://") || strings.HasPrefix(location, "https://") {
		key, _, _ = strings.Cut(key, "#")
		if strings.Contains(key, "?") {
			return "", errors.New("its URL has a query, which is no part of a key")
		}
		if key, err = url.PathUnescape(key); err != nil {
			return "", err
		}
	}
	return key, store.CheckKey(key)
}
