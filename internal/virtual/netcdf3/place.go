package netcdf3

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/virtual"
)

// maxBytes lies far above any file, and so low that the sum of a few sizes cannot overflow.
const maxBytes = 1 << 60

// extent is the bytes that something takes in a file, without padding.
type extent struct {
	name        string
	begin, size int64
}

func (e extent) end() int64 { return e.begin + e.size }

// extent returns where a variable lies, or its part of the first record.
func (v *variable) extent() (extent, error) {
	e := extent{fmt.Sprintf("the variable %.80q", v.name), v.begin, int64(v.dtype.Size())}
	for _, dim := range v.dims {
		if dim.length > maxBytes/e.size {
			return e, damaged("%s is larger than any file", e.name)
		}
		e.size *= max(dim.length, 1)
	}
	if e.begin > maxBytes {
		return e, damaged("%s begins beyond any file", e.name)
	}
	return e, nil
}

// place works out the size and the number of the records. It fails unless
// each value has a place of its own inside the file.
func (h *header) place(file *virtual.File) error {
	fixed := []extent{{"the header", 0, h.size}}
	var record []extent
	for _, v := range h.variables {
		e, err := v.extent()
		if err != nil {
			return err
		}
		if v.isRecord() {
			record = append(record, e)
		} else {
			fixed = append(fixed, e)
		}
	}
	if record != nil {
		all, err := h.placeRecords(file, record)
		if err != nil {
			return err
		}
		if h.records > 0 {
			fixed = append(fixed, all)
		}
	}
	if err := sortApart(fixed); err != nil {
		return err
	}
	return file.Check(0, fixed[len(fixed)-1].end())
}

// placeRecords returns the extent of all records, given the parts of the first.
func (h *header) placeRecords(file *virtual.File, parts []extent) (extent, error) {
	if h.records == 0 {
		return extent{}, nil
	}
	if err := sortApart(parts); err != nil {
		return extent{}, err
	}
	for _, part := range parts {
		h.recordBytes += padded(part.size)
	}
	if len(parts) == 1 {
		h.recordBytes = parts[0].size // the records of a lone variable have no padding
	}
	begin := parts[0].begin
	used := parts[len(parts)-1].end() - begin
	if used > h.recordBytes {
		return extent{}, damaged("the variables of a record of %d bytes are spread over %d", h.recordBytes, used)
	}
	if h.records == streaming {
		if err := h.countRecords(file, begin, used); err != nil {
			return extent{}, err
		}
	}
	if h.records > maxBytes/h.recordBytes {
		return extent{}, damaged("%d records are larger than any file", h.records)
	}
	return extent{"the records", begin, (h.records-1)*h.recordBytes + used}, nil
}

// countRecords goes by the size of a streamed file. The last record may lack its padding.
func (h *header) countRecords(file *virtual.File, begin, used int64) error {
	available := max(file.Size()-begin, 0)
	h.records = (available + h.recordBytes - used) / h.recordBytes
	if whole := h.records * h.recordBytes; available > whole && available != padded(whole) {
		return fmt.Errorf("%w: %s is truncated: it ends within record %d", errs.ErrDamaged, file.Name(), h.records)
	}
	return nil
}

// sortApart sorts extents, and fails if two overlap.
func sortApart(extents []extent) error {
	slices.SortFunc(extents, func(a, b extent) int { return cmp.Compare(a.begin, b.begin) })
	for i, e := range extents[1:] {
		if e.begin < extents[i].end() {
			return damaged("%s overlaps %s", e.name, extents[i].name)
		}
	}
	return nil
}
