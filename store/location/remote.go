package location

import (
	"context"
	"fmt"
)

func (s *settings) openRemote(_ context.Context, scheme, _ string) (*Location, error) {
	return nil, fmt.Errorf("%w: the scheme %q is not supported", ErrInvalid, scheme)
}
