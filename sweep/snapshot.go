package sweep

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/sweep/pickle"
)

// snapshotModule has the classes ErrorSnapshot and PropagatedErrorSnapshot.
const snapshotModule = "pipefunc.exceptions"

// snapshotError is the failure that a snapshot describes.
type snapshotError string

func (e snapshotError) Error() string { return string(e) }
func (e snapshotError) Unwrap() error { return ErrFailed }

// FailureOf returns nil for a result. Under error_handling="continue", pipefunc marks
// a failed cell done and stores an ErrorSnapshot in it, or a PropagatedErrorSnapshot
// if an input had failed. For the [pickle.Object] of either, FailureOf returns an
// error that gives the cause and wraps [ErrFailed].
func FailureOf(value any) error {
	snapshot, _ := value.(pickle.Object)
	if snapshot.Class.Module != snapshotModule {
		return nil
	}
	state, _ := snapshot.State.(pickle.Dict)
	switch snapshot.Class.Name {
	case "ErrorSnapshot":
		exception, _ := state.Get("exception")
		return snapshotError(exceptionText(exception))
	case "PropagatedErrorSnapshot":
		info, _ := state.Get("error_info")
		inputs, _ := info.(pickle.Dict)
		text := "skipped after an error in its input"
		for _, input := range inputs {
			text += fmt.Sprintf(" %v,", input.Key)
		}
		return snapshotError(strings.TrimSuffix(text, ","))
	}
	return nil
}

// exceptionText returns an exception's class, and its message if it has one.
func exceptionText(value any) string {
	exception, _ := value.(pickle.Object)
	if exception.Class.Name == "" {
		return "an exception of unknown class"
	}
	for _, arg := range exception.Args {
		if message, ok := arg.(string); ok {
			return exception.Class.Name + ": " + message
		}
	}
	return exception.Class.Name
}

// mayBeSnapshot looks at the start of a pickle, where an object has the name of its class.
func mayBeSnapshot(data []byte) bool {
	head := data[:min(len(data), 64)]
	return bytes.Contains(head, []byte(snapshotModule)) && bytes.Contains(head, []byte("ErrorSnapshot"))
}

// isSnapshot reports whether a whole pickle is a snapshot, and does not only hold one.
func isSnapshot(data []byte) bool {
	return errors.Is(pickleCodec{}.checkSnapshot(data, nil), ErrFailed)
}

// checkSnapshot keeps a snapshot from being decoded as a result, which a map or a
// struct would take. An any or a pickle.Object gets it, if it can be read.
func (c pickleCodec) checkSnapshot(data []byte, into any) error {
	if !mayBeSnapshot(data) {
		return nil
	}
	var value any
	if err := pickle.Unmarshal(data, &value, c.limits...); errors.Is(err, zarr.ErrLimit) {
		return fmt.Errorf("%w: %w", snapshotError("its error snapshot cannot be read"), err)
	}
	switch into.(type) {
	case *any, *pickle.Object, **pickle.Object:
		return nil
	}
	return FailureOf(value)
}
