package refstore

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"sort"
	"strconv"
	"strings"
	"unsafe"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/sys/quota"
	"github.com/gozarr/zarr/internal/virtual"
	"github.com/gozarr/zarr/store"
)

const (
	byteOrderMark = "\ufeff"
	// maxOffset bounds offsets and sizes, so that their sum cannot overflow.
	maxOffset = 1 << 60
	// maxSectionBytes bounds the JSON of "templates", of "gen", and of one reference to a target.
	maxSectionBytes = 64 << 20
)

// ErrOtherJSON reports sound JSON that is something else than references.
var ErrOtherJSON = errors.New("the JSON holds no kerchunk references, since none of its keys is Zarr metadata")

// Recognize reports whether a file that begins with head may hold references in JSON.
func Recognize(head []byte) bool {
	head = bytes.TrimPrefix(head, []byte(byteOrderMark))
	return bytes.HasPrefix(bytes.TrimLeft(head, " \t\r\n"), []byte("{"))
}

// OpenJSON reads references of version 0 or 1, after which the file may be closed.
// The store keeps the file's text, and 24 bytes for each reference.
func OpenJSON(ctx context.Context, file *virtual.File, targets Targets) (*Store, error) {
	if file.Size() > int64(quota.Whole()) {
		return nil, fmt.Errorf("%d bytes of JSON are %w of %d; store the references as Parquet", file.Size(), errs.ErrLimit, quota.Whole())
	}
	data := make([]byte, file.Size())
	if err := file.ReadAt(ctx, data, 0); err != nil {
		return nil, err
	}
	t, err := parseJSON(ctx, asText(data))
	if err != nil {
		return nil, err
	}
	return newStore(t, targets), nil
}

// asText takes over data, since a copy would double the memory.
func asText(data []byte) string {
	return strings.TrimPrefix(unsafe.String(unsafe.SliceData(data), len(data)), byteOrderMark)
}

// table is references in JSON. A value is parsed each time that it is needed.
type table struct {
	// text is an object of references, and generated holds the values that "gen" has made.
	text, generated string
	// rows are in order of key.
	rows      []row
	templates variables
}

// row is a key and the offset of its value, counted through text and then generated.
type row struct {
	key string
	at  int
}

func damaged(err error) error {
	if err == nil || errors.Is(err, errs.ErrDamaged) || errors.Is(err, errs.ErrLimit) || errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return fmt.Errorf("%w: %w", errs.ErrDamaged, err)
}

// sectionsOf returns the text of some members of an object.
func sectionsOf(text string, names ...string) (map[string]string, error) {
	sections := map[string]string{}
	err := jsondoc.Members(text, func(key string, start, end int) error {
		if slices.Contains(names, key) {
			sections[key] = text[start:end]
		}
		return nil
	})
	return sections, damaged(err)
}

func parseSection(text string) (any, error) {
	if len(text) > maxSectionBytes {
		return nil, fmt.Errorf("its JSON is %w of %d bytes", errs.ErrLimit, maxSectionBytes)
	}
	return jsondoc.Parse([]byte(text))
}

func parseJSON(ctx context.Context, text string) (*table, error) {
	sections, err := sectionsOf(text, "version", "refs", "templates", "gen")
	if err != nil {
		return nil, err
	}
	version, stated := sections["version"]
	isVersion1 := version == "1" || !stated && strings.HasPrefix(sections["refs"], "{")
	if stated && !isVersion1 {
		return nil, fmt.Errorf("%w: the JSON has the version %.20s, and kerchunk references have 1 or none", errors.ErrUnsupported, version)
	}
	if isVersion1 {
		text = cmp.Or(sections["refs"], "{}")
	}
	t, err := newTable(text)
	if err != nil {
		return nil, err
	}
	if isVersion1 {
		t.templates, err = parseTemplates(cmp.Or(sections["templates"], "null"))
		if err != nil {
			return nil, damaged(errs.In("templates", err))
		}
		if err := t.generate(ctx, cmp.Or(sections["gen"], "null")); err != nil {
			return nil, cmp.Or(ctx.Err(), damaged(errs.In("gen", err)))
		}
	}
	if !slices.ContainsFunc(t.rows, func(r row) bool { return metadata.IsDocument(path.Base(r.key)) }) {
		return nil, ErrOtherJSON
	}
	return t, t.sort()
}

// newTable returns the table of an object, which has yet to be sorted.
func newTable(text string) (*table, error) {
	// Counting first is quicker than growing a slice of millions, and leaves no garbage.
	count := 0
	err := jsondoc.Members(text, func(string, int, int) error {
		count++
		return nil
	})
	if err != nil {
		return nil, damaged(err)
	}
	t := &table{text: text, rows: make([]row, 0, count)}
	return t, jsondoc.Members(text, func(key string, start, _ int) error {
		t.rows = append(t.rows, row{key, start})
		return nil
	})
}

// sort checks the keys and puts them in order. Of equal keys the last counts, as in Python.
func (t *table) sort() error {
	for _, r := range t.rows {
		if err := store.CheckKey(r.key); err != nil {
			return damaged(err)
		}
	}
	slices.SortFunc(t.rows, func(a, b row) int { return cmp.Or(strings.Compare(a.key, b.key), b.at-a.at) })
	t.rows = slices.CompactFunc(t.rows, func(a, b row) bool { return a.key == b.key })
	return nil
}

// from returns the rows whose keys are not less than key.
func (t *table) from(key string) []row {
	return t.rows[sort.Search(len(t.rows), func(i int) bool { return t.rows[i].key >= key }):]
}

func (t *table) find(_ context.Context, key string) (reference, bool, error) {
	rows := t.from(key)
	if len(rows) == 0 || rows[0].key != key {
		return reference{}, false, nil
	}
	r, err := t.reference(rows[0])
	return r, true, err
}

func (t *table) list(_ context.Context, dir string, recursive bool, visit func(item) error) error {
	prefix := strings.TrimPrefix(dir+"/", "/")
	for rows := t.from(prefix); len(rows) > 0 && strings.HasPrefix(rows[0].key, prefix); {
		found := item{key: rows[0].key}
		name, _, nested := strings.Cut(found.key[len(prefix):], "/")
		if nested && !recursive {
			found = item{key: prefix + name, folder: true}
			rows = t.from(found.key + string('/'+1))
		} else {
			r, err := t.reference(rows[0])
			if err != nil {
				return err
			}
			found.reference = r
			rows = rows[1:]
		}
		if err := visit(found); err != nil {
			return err
		}
	}
	return nil
}

func (t *table) reference(r row) (found reference, err error) {
	if r.at < len(t.text) {
		found, err = parseReference(t.text[r.at:], t.templates)
	} else {
		found, err = parseReference(t.generated[r.at-len(t.text):], nil)
	}
	if err != nil {
		return reference{}, damaged(fmt.Errorf("the reference of %q: %w", r.key, err))
	}
	return found, nil
}

// parseReference reads the value with which text begins.
func parseReference(text string, templates variables) (reference, error) {
	text, err := jsondoc.First(text)
	if err != nil {
		return reference{}, err
	}
	if text[0] == '{' {
		return reference{inline: text}, nil
	}
	var value any
	if text[0] == '"' {
		value, err = jsondoc.Parse([]byte(text))
	} else {
		value, err = parseSection(text)
	}
	if err != nil {
		return reference{}, err
	}
	if inline, ok := value.(string); ok {
		return inlineReference(inline)
	}
	list, _ := value.([]any)
	if len(list) != 1 && len(list) != 3 {
		return reference{}, errors.New("it is none of text, an object, [url] and [url, offset, size]")
	}
	url, _ := list[0].(string)
	if len(templates) > 0 && strings.Contains(url, "{{") {
		url, err = newRenderer(maxWorkForOne).render(url, templates)
		if err != nil {
			return reference{}, err
		}
	}
	if url == "" {
		return reference{}, errNoTarget
	}
	if len(list) == 1 {
		return reference{url: url, size: wholeFile}, nil
	}
	offset, offsetErr := integer(list[1])
	size, sizeErr := integer(list[2])
	if err := cmp.Or(offsetErr, sizeErr); err != nil {
		return reference{}, err
	}
	return rangeReference(url, offset, size)
}

var errNoTarget = errors.New("it names no target")

func inlineReference(text string) (reference, error) {
	encoded, isEncoded := strings.CutPrefix(text, "base64:")
	if !isEncoded {
		return reference{inline: text}, nil
	}
	data, err := base64.StdEncoding.DecodeString(encoded)
	return reference{inline: string(data)}, err
}

func rangeReference(url string, offset, size int64) (reference, error) {
	if offset < 0 || size < 0 || offset > maxOffset || size > maxOffset {
		return reference{}, fmt.Errorf("no file has %d bytes at offset %d", size, offset)
	}
	return reference{url: url, offset: offset, size: size}, nil
}

// integer returns the whole number that a JSON value spells.
func integer(value any) (int64, error) {
	digits, _ := value.(json.Number)
	if n, err := strconv.ParseInt(string(digits), 10, 64); err == nil {
		return n, nil
	}
	n, ok := jsondoc.Integer(value)
	if !ok || !n.IsInt64() {
		return 0, fmt.Errorf("%s is not a whole number of 64 bits", jsondoc.Brief(value))
	}
	return n.Int64(), nil
}
