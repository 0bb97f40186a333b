package refstore

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unsafe"

	"github.com/parquet-go/parquet-go"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/sys/quota"
)

// recordLimit bounds a record's file, each of its pages, and its paths and inline bytes together.
func recordLimit() int { return min(1<<30, quota.Whole()) }

// record is the rows of one Parquet file.
type record struct {
	rows []recordRow
	// texts are the paths and the inline bytes that rows refer to.
	texts     []string
	textBytes int
}

type recordRow struct {
	offset, size int64
	// path and raw count from 1 in texts. 0 stands for null.
	path, raw int32
}

const (
	// null is the offset or size of a row that has none.
	null = -1
	// overhead is about what a record takes apart from its contents.
	overhead = 128
)

func (r *record) bytes() int {
	return overhead + len(r.rows)*int(unsafe.Sizeof(recordRow{})) + r.textBytes
}

func (r *record) at(i int) (found reference, present bool) {
	if i >= len(r.rows) {
		return reference{}, false
	}
	switch row := r.rows[i]; {
	case row.raw > 0:
		return reference{inline: r.texts[row.raw-1]}, true
	case row.path == 0:
		return reference{}, false
	case row.offset <= 0 && row.size <= 0:
		return reference{url: r.texts[row.path-1], size: wholeFile}, true
	default:
		return reference{url: r.texts[row.path-1], offset: row.offset, size: row.size}, true
	}
}

// parseRecord reads a Parquet file, which must have from least to most rows.
func parseRecord(data []byte, least, most int64) (r *record, err error) {
	defer func() {
		// The library panics at some inconsistent files.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("not valid Parquet: %v", cause)
		}
		err = damaged(err)
	}()
	if bytes.HasPrefix(data, []byte("PAR1")) && !bytes.HasSuffix(data, []byte("PAR1")) {
		return nil, errors.New("the Parquet file is truncated")
	}
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)),
		parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.FileCompressionCodecs(boundedZstd{}, boundedSnappy{}))
	if err != nil {
		return nil, err
	}
	count := file.NumRows()
	if count < least || count > most {
		return nil, fmt.Errorf("it has %d rows, and needs from %d to %d", count, least, most)
	}
	if err := checkPages(data, file.Metadata()); err != nil {
		return nil, err
	}
	r = &record{rows: make([]recordRow, count)}
	for i := range r.rows {
		r.rows[i] = recordRow{offset: null, size: null}
	}
	if err := r.fill(file); err != nil {
		return nil, err
	}
	for i, row := range r.rows {
		if row.raw == 0 && row.path > 0 && (row.offset == null) != (row.size == null) {
			return nil, fmt.Errorf("row %d has only one of offset and size", i)
		}
	}
	return r, nil
}

func (r *record) fill(file *parquet.File) error {
	paths := map[string]int32{}
	columns := []struct {
		name string
		set  func(*recordRow, parquet.Value) error
	}{
		{"path", func(row *recordRow, v parquet.Value) (err error) {
			row.path, err = r.addPath(v, paths)
			return err
		}},
		{"raw", func(row *recordRow, v parquet.Value) (err error) {
			row.raw, err = r.addRaw(v)
			return err
		}},
		{"offset", func(row *recordRow, v parquet.Value) (err error) {
			row.offset, err = byteCount(v)
			return err
		}},
		{"size", func(row *recordRow, v parquet.Value) (err error) {
			row.size, err = byteCount(v)
			return err
		}},
	}
	has := map[string]bool{}
	for _, column := range columns {
		leaf, ok := file.Schema().Lookup(column.name)
		has[column.name] = ok
		if !ok {
			continue
		}
		if err := r.fillColumn(file, leaf.ColumnIndex, column.set); err != nil {
			return fmt.Errorf("column %s: %w", column.name, err)
		}
	}
	if !has["path"] && !has["raw"] {
		return errors.New("it has neither of the columns path and raw")
	}
	return nil
}

// fillColumn calls set for each row whose value is not null.
func (r *record) fillColumn(file *parquet.File, column int, set func(*recordRow, parquet.Value) error) error {
	next := 0
	for _, group := range file.RowGroups() {
		err := eachValue(group.ColumnChunks()[column], func(v parquet.Value) error {
			next++
			switch {
			case next > len(r.rows):
				return errors.New("it has more values than rows")
			case v.IsNull():
				return nil
			}
			return set(&r.rows[next-1], v)
		})
		if err != nil {
			return err
		}
	}
	if next < len(r.rows) {
		return fmt.Errorf("it is truncated: it has %d values for %d rows", next, len(r.rows))
	}
	return nil
}

func eachValue(chunk parquet.ColumnChunk, visit func(parquet.Value) error) error {
	reader := parquet.NewColumnChunkValueReader(chunk)
	defer reader.Close()
	values := make([]parquet.Value, 256)
	for {
		n, err := reader.ReadValues(values)
		for _, v := range values[:n] {
			if err := visit(v); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

var errNotBytes = errors.New("a value is neither bytes nor text")

func (r *record) addPath(v parquet.Value, known map[string]int32) (int32, error) {
	if v.Kind() != parquet.ByteArray {
		return 0, errNotBytes
	}
	if place, ok := known[string(v.ByteArray())]; ok {
		return place, nil
	}
	path := string(v.ByteArray())
	if path == "" {
		return 0, errNoTarget
	}
	place, err := r.addText(path)
	known[path] = place
	return place, err
}

func (r *record) addRaw(v parquet.Value) (int32, error) {
	if v.Kind() != parquet.ByteArray {
		return 0, errNotBytes
	}
	decoded, err := inlineReference(string(v.ByteArray()))
	if err != nil {
		return 0, err
	}
	return r.addText(decoded.inline)
}

func (r *record) addText(text string) (int32, error) {
	r.textBytes += len(text) + int(unsafe.Sizeof(text))
	if r.textBytes > recordLimit() {
		return 0, fmt.Errorf("its values are %w of %d bytes", errs.ErrLimit, recordLimit())
	}
	r.texts = append(r.texts, text)
	return int32(len(r.texts)), nil
}

func byteCount(v parquet.Value) (int64, error) {
	var n int64
	switch v.Kind() {
	case parquet.Int32:
		n = int64(v.Int32())
	case parquet.Int64:
		n = v.Int64()
	default:
		return 0, errors.New("a value is not an integer")
	}
	if n < 0 || n > maxOffset {
		return 0, fmt.Errorf("%d is no number of bytes", n)
	}
	return n, nil
}
