package icestore

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/icechunk"
	"github.com/gozarr/zarr/internal/virtual/external"
	"github.com/gozarr/zarr/store"
)

func refuseTarget(_ context.Context, location string) (external.Target, error) {
	return external.Target{}, fmt.Errorf("the virtual chunk lies outside the repository, in %.200q, which is not allowed", WithoutSecrets(location))
}

// WithoutSecrets returns a URL for a message: one without password and query.
func WithoutSecrets(location string) string {
	location, _, _ = strings.Cut(location, "?")
	scheme, rest, found := strings.Cut(location, "://")
	authority, _, _ := strings.Cut(rest, "/")
	if !found || !strings.HasPrefix(scheme, "http") {
		return location
	}
	return scheme + "://" + rest[strings.LastIndexByte(authority, '@')+1:]
}

func (r *Repository) openVirtual(ctx context.Context, ref icechunk.ChunkRef, first store.Range) (store.Object, error) {
	location, err := r.absolute(ctx, ref.Location)
	if err != nil {
		return nil, err
	}
	target, err := unescaped(location)
	if err != nil {
		return nil, err
	}
	section := external.Section{Offset: ref.Offset, Size: ref.Length}
	object, err := r.files.Open(ctx, target, section, first, func(file store.Object) error { return checkStamp(ref, file) })
	if err != nil {
		return nil, r.withAdvice(ctx, location, err)
	}
	return object, nil
}

// absolute resolves a location that is relative to a named container.
func (r *Repository) absolute(ctx context.Context, location string) (string, error) {
	relative, isRelative := strings.CutPrefix(location, "vcc://")
	if !isRelative {
		return location, nil
	}
	config, err := r.Config(ctx)
	if err != nil {
		return "", err
	}
	name, path, hasPath := strings.Cut(relative, "/")
	for _, c := range config.Containers {
		if c.Name == name && name != "" && hasPath {
			return strings.TrimSuffix(c.Prefix, "/") + "/" + path, nil
		}
	}
	return "", fmt.Errorf("a virtual chunk lies in the container %.80q, which the repository's configuration lacks", name)
}

// unescaped turns a location, which is a URL, into the spelling of [external.Resolver].
func unescaped(location string) (string, error) {
	scheme, rest, isURL := strings.Cut(location, "://")
	if scheme = strings.ToLower(scheme); !isURL || scheme == "" || strings.Contains(scheme, "/") {
		return "", fmt.Errorf("%w: the location %.200q of a virtual chunk is no absolute URL", errs.ErrDamaged, WithoutSecrets(location))
	}
	if scheme == "http" || scheme == "https" {
		return scheme + "://" + rest, nil
	}
	if end := strings.IndexAny(rest, "?#"); end >= 0 {
		rest = rest[:end]
	}
	authority, path, _ := strings.Cut(rest, "/")
	path = unescapeLoosely(path)
	// In a bucket, "a//b" and "a/../b" are keys of their own, which a store would take for others.
	if scheme != "file" && store.CheckKey(path) != nil {
		return "", fmt.Errorf(`%w: the key of the virtual chunk's file %.200q has an element that is empty, "." or ".."`,
			errors.ErrUnsupported, WithoutSecrets(location))
	}
	if scheme == "file" && authority == "localhost" {
		authority = ""
	}
	return scheme + "://" + authority + "/" + path, nil
}

// unescapeLoosely keeps a percent sign that begins no escape, as Icechunk does.
func unescapeLoosely(path string) string {
	if !strings.Contains(path, "%") {
		return path
	}
	var plain strings.Builder
	for i := 0; i < len(path); i++ {
		if escape := path[i:min(i+3, len(path))]; path[i] == '%' {
			if char, err := url.PathUnescape(escape); err == nil {
				plain.WriteString(char)
				i += len(escape) - 1
				continue
			}
		}
		plain.WriteByte(path[i])
	}
	return plain.String()
}

// changedError reports a file that is not the one that a virtual chunk was recorded from. It matches errs.ErrChanged.
type changedError string

func (e changedError) Error() string {
	return "it has changed since the virtual chunk was recorded: " + string(e)
}

func (changedError) Unwrap() error { return errs.ErrChanged }

// checkStamp refuses a file unless it is sure to match the reference's checksum.
func checkStamp(ref icechunk.ChunkRef, file store.Object) error {
	if ref.ETag == "" && ref.NotAfter == 0 {
		return nil
	}
	stamp := store.StampOf(file)
	recorded, notAfter := strings.Trim(strings.TrimPrefix(ref.ETag, "W/"), `"`), time.Unix(int64(ref.NotAfter), 0)
	switch {
	case ref.ETag != "" && stamp.ETag == "":
		return errors.New("its store gives no ETag, so there is no telling whether it has changed since the virtual chunk was recorded")
	case ref.ETag != "" && stamp.ETag != recorded:
		return changedError(fmt.Sprintf("its ETag is %.100q, and was %.100q", stamp.ETag, recorded))
	case ref.ETag != "":
		return nil
	case stamp.Modified.IsZero():
		return errors.New("its store gives no time, so there is no telling whether it has changed since the virtual chunk was recorded")
	case stamp.Modified.After(notAfter):
		return changedError(fmt.Sprintf("it was modified at %s, which is after %s",
			stamp.Modified.UTC().Format(time.RFC3339Nano), notAfter.UTC().Format(time.RFC3339)))
	case ref.Modified != 0 && !isKeptTime(stamp.Modified, time.Unix(0, ref.Modified)):
		return changedError(fmt.Sprintf("its time is %s, and was %s",
			stamp.Modified.UTC().Format(time.RFC3339Nano), time.Unix(0, ref.Modified).UTC().Format(time.RFC3339Nano)))
	// An archiver may drop the fraction of a second.
	case ref.OwnTime && stamp.Modified.Before(notAfter.Add(-time.Second)):
		return changedError(fmt.Sprintf("its time is %s, and was about %s",
			stamp.Modified.UTC().Format(time.RFC3339Nano), notAfter.UTC().Format(time.RFC3339)))
	}
	return nil
}

// isKeptTime reports whether found is the recorded time, as an archiver or another file system may have kept it:
// through a float64, or with fewer decimal places.
func isKeptTime(found, recorded time.Time) bool {
	for unit := time.Microsecond; unit <= time.Second; unit *= 10 {
		if found.Equal(recorded.Truncate(unit)) || found.Equal(recorded.Add(unit-1).Truncate(unit)) {
			return true
		}
	}
	return found.Sub(recorded).Abs() < time.Microsecond
}

// withAdvice adds to the error of a virtual chunk what its container says about reaching it. None of that is acted on.
func (r *Repository) withAdvice(ctx context.Context, location string, err error) error {
	if ctx.Err() != nil || errors.Is(err, errs.ErrChanged) {
		return err
	}
	config, configErr := r.Config(ctx)
	if configErr != nil {
		return err
	}
	var c icechunk.Container
	for _, candidate := range config.Containers {
		if strings.HasPrefix(location, candidate.Prefix) {
			c = candidate // the longest prefix comes last
		}
	}
	var facts []string
	if c.Anonymous {
		facts = append(facts, "is read without credentials")
	}
	if c.RequesterPays {
		facts = append(facts, "charges the requester")
	}
	for _, fact := range [][2]string{{"region", c.Region}, {"account", c.Account}, {"endpoint", WithoutSecrets(c.Endpoint)}} {
		if fact[1] != "" {
			facts = append(facts, fmt.Sprintf("has the %s %.200q", fact[0], fact[1]))
		}
	}
	if len(facts) == 0 {
		return err
	}
	return fmt.Errorf("%w; the repository says that this place %s, which counts only if you give it yourself", err, strings.Join(facts, " and "))
}

// EachURL calls visit at least once with the URL of each file that has virtual chunks, until it fails.
// It loads every manifest and opens no such file. A location that names no file is left to the read that needs it.
func (s *Snapshot) EachURL(ctx context.Context, visit func(url string) error) error {
	visitLocation := external.SkipRepeats(ctx, func(location string) error {
		location, err := s.repository.absolute(ctx, location)
		if err == nil {
			location, err = unescaped(location)
		}
		if err != nil {
			return ctx.Err()
		}
		return visit(location)
	})
	return s.walk(ctx, s.partsBelow(""), func(_ *array, c chunk) error {
		if c.ref.Kind != icechunk.Virtual {
			return nil
		}
		return visitLocation(c.ref.Location)
	})
}

// EachLink visits the files that virtual chunks lead to, and opens none. The entry's Link is the file's name.
func (s *Snapshot) EachLink(ctx context.Context, visit func(store.Store, store.Entry) error) error {
	return s.EachURL(ctx, s.repository.files.AsLinks(ctx, visit))
}
