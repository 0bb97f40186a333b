package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
)

// RenameFolder gives a folder and all in it another key, in one step. The folder at to must be
// absent or empty. It fails with [errors.ErrUnsupported] if the two lie on different file systems.
func (l *LocalStore) RenameFolder(ctx context.Context, from, to string) error {
	source, sourceErr := l.path(ctx, from)
	target, targetErr := l.path(ctx, to)
	if err := errors.Join(sourceErr, targetErr); err != nil {
		return err
	}
	oldParent, newParent := l.at(parentKey(from)), l.at(parentKey(to))
	if parentKey(to) != "" {
		if err := l.makeFolders(newParent.String()); err != nil {
			return err
		}
	}
	l.removeEmptyTree(to)
	left, entered := l.joinQueue(oldParent), l.joinQueue(newParent)
	err := os.Rename(source.String(), target.String())
	if err == nil {
		return errors.Join(entered.commit(), left.commit())
	}
	left.leave()
	entered.leave()
	if errors.Is(err, syscall.EXDEV) {
		return fmt.Errorf("%w: %w", errors.ErrUnsupported, err)
	}
	return err
}
