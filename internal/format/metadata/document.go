package metadata

import (
	"fmt"
	"path"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/jsondoc"
)

// DecodeDoc parses the bytes of the document with a key.
func DecodeDoc(key string, data []byte) (Doc, error) {
	value, err := jsondoc.Parse(data)
	if err == nil && path.Base(key) == AttrsV2 && isNoAttrs(value) {
		return Doc{}, nil
	}
	doc, ok := value.(Doc)
	if err == nil && !ok {
		err = fmt.Errorf("%s is not a JSON object", jsondoc.Brief(value))
	}
	if err != nil {
		return nil, &errs.MetadataError{Key: key, Err: err}
	}
	return doc, nil
}

// isNoAttrs reports whether value is null, or the empty list that some languages make of an empty object.
func isNoAttrs(value any) bool {
	list, isList := value.([]any)
	return value == nil || isList && len(list) == 0
}

// EncodeDoc returns the bytes of a document.
func EncodeDoc(key string, doc Doc) ([]byte, error) {
	data, err := jsondoc.Format(doc, "  ")
	if err == nil && len(data) >= MaxDocumentBytes {
		err = fmt.Errorf("%d bytes are %w of %d", len(data), errs.ErrLimit, MaxDocumentBytes)
	}
	if err != nil {
		return nil, &errs.MetadataError{Key: key, Err: err}
	}
	return append(data, '\n'), nil
}
