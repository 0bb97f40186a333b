package jsondoc

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var errNUL = errors.New("not valid text: it has NUL bytes, as a damaged file has, or one in UTF-32 or in UTF-16 without a byte order mark; save it as UTF-8")

// decodeText returns the text of a file in UTF-8, or in UTF-16 with a byte order mark.
func decodeText(data []byte) (string, error) {
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), data)
	if err != nil {
		line := 1 + bytes.Count(text, []byte("\n"))
		return "", fmt.Errorf("not valid text: line %d has bytes that are not UTF-8; save it as UTF-8", line)
	}
	// The UTF-16 decoder reports no errors. It puts U+FFFD in their place.
	if bytes.ContainsRune(text, utf8.RuneError) && !utf8.Valid(data) {
		return "", errors.New("not valid text: it has a broken UTF-16 character; save it as UTF-8")
	}
	return string(text), nil
}
