package store

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gozarr/zarr/internal/sys/syncbatch"
)

// A change to a folder is durable once a sync of that folder, begun after the change, has
// succeeded. One sync therefore serves all writers whose changes came before its start.
//
// The system reports a failure to write a folder only once, and the next sync may then succeed
// although the changes are lost. So a writer joins its folder's queue before it makes a change,
// and a sync that fails is the error of everyone in the queue. Later writers get a new queue.

// folderSyncs is what a store knows of the folders that have changes yet to be synced.
// The maps are keyed by folderName.
type folderSyncs struct {
	mu     sync.Mutex // also guards the queues
	queues map[string]*syncQueue
	// made has the new folders whose own names may not be durable yet.
	made map[string]bool
}

// syncQueue is the writers who are changing one folder. It is nil in a store that does not sync.
type syncQueue struct {
	store *LocalStore
	name  string

	writers           int
	started, finished int // syncs; at most one runs at a time
	err               error
	progress          sync.Cond
}

// folderName spells a folder's path in one way.
func folderName(dir filePath) string { return trimSeparators(filepath.FromSlash(dir.String())) }

// joinQueue is called before a change to dir. The writer must then call commit or leave, once.
func (l *LocalStore) joinQueue(dir filePath) *syncQueue {
	if !l.sync {
		return nil
	}
	name, s := folderName(dir), &l.syncs
	s.mu.Lock()
	defer s.mu.Unlock()
	q := s.queues[name]
	if q == nil {
		q = &syncQueue{store: l, name: name}
		q.progress.L = &s.mu
		s.queues[name] = q
	}
	q.writers++
	return q
}

// leave ends a writer's wait without a sync.
func (q *syncQueue) leave() {
	if q == nil {
		return
	}
	q.store.syncs.mu.Lock()
	defer q.store.syncs.mu.Unlock()
	q.writers--
	if q.writers == 0 && q.err == nil {
		delete(q.store.syncs.queues, q.name)
	}
}

// commit returns once the writer's change is durable.
func (q *syncQueue) commit() error {
	if q == nil {
		return nil
	}
	defer q.leave()
	q.store.syncs.mu.Lock()
	defer q.store.syncs.mu.Unlock()
	needed := q.started + 1 // a sync that is running may have missed the change
	for q.err == nil && q.finished < needed {
		if q.started > q.finished {
			q.progress.Wait()
		} else {
			q.syncNow()
		}
	}
	return q.err
}

// syncNow is called with the lock, and frees it while the disk works.
func (q *syncQueue) syncNow() {
	s, dir := &q.store.syncs, filePath{root: q.name}
	q.started++
	s.mu.Unlock()
	err := q.store.files.syncFolder(dir)
	s.mu.Lock()
	q.finished++
	// If the folder is gone, a later delete has emptied it.
	if err != nil && !isAbsent(err) {
		q.err = dir.fail("sync", err)
		delete(s.queues, q.name)
	}
	q.progress.Broadcast()
}

// commitInBatch is commit, but leaves the sync to the end of the caller's batch if ctx has one.
func (q *syncQueue) commitInBatch(ctx context.Context) error {
	if q == nil {
		return nil
	}
	if batch := syncbatch.Of(ctx, q.store); batch != nil {
		return batch.Add(q.name, q.commit, q.leave)
	}
	return q.commit()
}

// makeFolder makes the folder dir, unless it exists, and syncs its parent.
func (l *LocalStore) makeFolder(dir filePath) error {
	name := folderName(dir)
	queue := l.joinQueue(parentFolder(name))
	l.noteMade(name, true)
	if err := l.files.makeFolder(dir); err != nil && !errors.Is(err, fs.ErrExist) {
		queue.leave()
		return dir.fail("make folder", err)
	}
	return l.commitMade(queue, name)
}

func parentFolder(name string) filePath {
	parent, _ := filepath.Split(name) // Dir would clean away ".."
	return filePath{root: parent}
}

func (l *LocalStore) noteMade(name string, unsynced bool) {
	if !l.sync {
		return
	}
	l.syncs.mu.Lock()
	defer l.syncs.mu.Unlock()
	if unsynced {
		l.syncs.made[name] = true
	} else {
		delete(l.syncs.made, name)
	}
}

// commitMade makes the name of a new folder durable, through the queue of its parent.
func (l *LocalStore) commitMade(parent *syncQueue, name string) error {
	if err := parent.commit(); err != nil {
		return err
	}
	l.noteMade(name, false)
	return nil
}

// syncWayTo makes the names of dir and its parents durable, where another writer
// has made such a folder and is still syncing its parent, or has failed to.
func (l *LocalStore) syncWayTo(dir filePath) error {
	if !l.sync {
		return nil
	}
	const separator = string(filepath.Separator)
	way := folderName(dir) + separator
	var unsynced []string
	l.syncs.mu.Lock()
	for name := range l.syncs.made {
		if strings.HasPrefix(way, name+separator) {
			unsynced = append(unsynced, name)
		}
	}
	l.syncs.mu.Unlock()
	for _, name := range unsynced {
		if err := l.commitMade(l.joinQueue(parentFolder(name)), name); err != nil {
			return err
		}
	}
	return nil
}
