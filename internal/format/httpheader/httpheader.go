// Package httpheader checks the headers that a user wants sent. It imports nothing of the project.
package httpheader

import (
	"errors"
	"fmt"
	"net/http"

	"golang.org/x/net/http/httpguts"
)

// Check reports why a header of the user's cannot be sent. The error does not show the value.
func Check(name, value string) error {
	if !httpguts.ValidHeaderFieldName(name) {
		return errors.New("a header's name is empty, or has a space or another character that names may not have")
	}
	if !httpguts.ValidHeaderFieldValue(value) {
		return fmt.Errorf("the value of the header %s has a control character", name)
	}
	switch http.CanonicalHeaderKey(name) {
	case "Range", "X-Ms-Range", "Accept-Encoding":
		return fmt.Errorf("the header %s would change which bytes are read", name)
	}
	return nil
}
