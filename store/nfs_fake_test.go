//go:build unix

package store

import (
	"maps"
	"path"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// nfsServer and nfsClient model NFS as nfs(5) describes Linux's client, with
// caches that never expire by time:
//
//   - A client keeps the result of each lookup, found or not, until it fetches
//     the folder's attributes and sees that they have changed.
//   - Those come with each change that it makes in the folder, and when it opens
//     the folder.
//   - It keeps a file's attributes until it opens or locks the file.
//   - Writes wait in the client until a sync or a close.
//   - A file that has lost its name gives ESTALE, upon which a path is looked up
//     again. But one that is open where it is removed lives on under a hidden
//     name. The model keeps these for good, which is the worst case.
type nfsServer struct {
	mu     sync.Mutex
	root   *nfsNode
	inodes uint64
	// damaged counts the writes to files that had been published.
	damaged int
}

type nfsNode struct {
	inode     uint64
	children  map[string]*nfsNode // nil for a file
	data      []byte
	changes   int64
	lockedBy  *nfsOpenFile
	stale     bool
	published bool
}

func newNFSServer() *nfsServer {
	return &nfsServer{root: &nfsNode{children: map[string]*nfsNode{}}}
}

func (n *nfsNode) info() fileInfo {
	info := fileInfo{id: fileID{1, n.inode}, size: int64(len(n.data)), modified: n.changes, kind: kindRegular}
	if n.children != nil {
		info.kind = kindFolder
	}
	return info
}

type nfsOpenFile struct {
	node    *nfsNode
	pending []func()
}

type nfsClient struct {
	server     *nfsServer
	lookups    map[*nfsNode]map[string]*nfsNode
	attributes map[*nfsNode]fileInfo
	open       map[handle]*nfsOpenFile
	handles    handle
	// before, if set, is called before each operation.
	before func()
}

// mount returns a store on a new client.
func (s *nfsServer) mount() (*LocalStore, *nfsClient) {
	c := &nfsClient{
		server: s, lookups: map[*nfsNode]map[string]*nfsNode{}, attributes: map[*nfsNode]fileInfo{}, open: map[handle]*nfsOpenFile{},
	}
	l := Local("/", NoSync())
	l.files = c
	return l, c
}

// begin starts an operation, and returns what ends it.
func (c *nfsClient) begin() (end func()) {
	if c.before != nil {
		c.before()
	}
	c.server.mu.Lock()
	return c.server.mu.Unlock
}

// revalidate fetches a node's attributes.
func (c *nfsClient) revalidate(n *nfsNode) error {
	if n.stale {
		return unix.ESTALE
	}
	if c.attributes[n] != n.info() {
		delete(c.lookups, n)
	}
	c.attributes[n] = n.info()
	return nil
}

func (c *nfsClient) remember(folder *nfsNode, name string) {
	if c.lookups[folder] == nil {
		c.lookups[folder] = map[string]*nfsNode{}
	}
	c.lookups[folder][name] = folder.children[name]
}

// walk finds a path, in the cache unless force is set.
func (c *nfsClient) walk(name string, force bool) (*nfsNode, error) {
	name = path.Clean(name)
	if name == "/" {
		return c.server.root, nil
	}
	folder, err := c.walk(path.Dir(name), force)
	if err != nil {
		return nil, err
	}
	base := path.Base(name)
	if _, cached := c.lookups[folder][base]; force || !cached {
		if folder.stale {
			return c.walk(name, true)
		}
		c.remember(folder, base)
		if n := folder.children[base]; n != nil {
			_ = c.revalidate(n) // it has a name, so it is not stale
		}
	}
	if n := c.lookups[folder][base]; n != nil {
		return n, nil
	}
	return nil, unix.ENOENT
}

// reach finds a path for an operation that goes to the server.
func (c *nfsClient) reach(name string) (*nfsNode, error) {
	n, err := c.walk(name, false)
	if err == nil && n.stale {
		n, err = c.walk(name, true)
	}
	if err != nil {
		return nil, err
	}
	return n, c.revalidate(n)
}

// setName changes one name on the server, and in this client's cache.
func (c *nfsClient) setName(folder *nfsNode, name string, n *nfsNode) {
	if n == nil {
		delete(folder.children, name)
	} else {
		folder.children[name] = n
	}
	folder.changes++
	c.attributes[folder] = folder.info()
	c.remember(folder, name)
}

// drop notes that a node has lost its name.
func (c *nfsClient) drop(n *nfsNode) {
	for _, f := range c.open {
		if f.node == n {
			return
		}
	}
	n.stale = true
}

func (c *nfsClient) makeNode(p filePath, children map[string]*nfsNode) (*nfsNode, error) {
	folder, err := c.reach(path.Dir(p.String()))
	if err != nil {
		return nil, err
	}
	name := path.Base(p.String())
	if folder.children[name] != nil {
		c.remember(folder, name)
		return nil, unix.EEXIST
	}
	c.server.inodes++
	n := &nfsNode{inode: c.server.inodes, children: children}
	c.setName(folder, name, n)
	return n, c.revalidate(n)
}

func (c *nfsClient) opened(n *nfsNode, err error) (handle, error) {
	if err != nil {
		return -1, err
	}
	c.handles++
	c.open[c.handles] = &nfsOpenFile{node: n}
	return c.handles, nil
}

func (c *nfsClient) openRead(p filePath) (handle, error) {
	defer c.begin()()
	return c.opened(c.reach(p.String()))
}

func (c *nfsClient) openLock(p filePath) (handle, error) { return c.openRead(p) }

func (c *nfsClient) create(p filePath, _ uint32) (handle, error) {
	defer c.begin()()
	return c.opened(c.makeNode(p, nil))
}

func (c *nfsClient) makeFolder(p filePath) error {
	defer c.begin()()
	_, err := c.makeNode(p, map[string]*nfsNode{})
	return err
}

func (c *nfsClient) tryLock(h handle) (bool, error) {
	defer c.begin()()
	f := c.open[h]
	if err := c.revalidate(f.node); err != nil || f.node.lockedBy != nil {
		return false, err
	}
	f.node.lockedBy = f
	return true, nil
}

func (c *nfsClient) stat(h handle) (fileInfo, error) {
	defer c.begin()()
	return c.attributes[c.open[h].node], nil
}

func (c *nfsClient) statPath(p filePath) (fileInfo, error) {
	defer c.begin()()
	n, err := c.walk(p.String(), false)
	if _, cached := c.attributes[n]; err == nil && !cached {
		err = c.revalidate(n)
	}
	return c.attributes[n], err
}

func (c *nfsClient) readAt(h handle, p []byte, off int64) (int, error) {
	defer c.begin()()
	n := c.open[h].node
	if n.stale {
		return 0, unix.ESTALE
	}
	return copy(p, n.data[min(int(off), len(n.data)):]), nil
}

func (c *nfsClient) change(n *nfsNode, data []byte) {
	if n.published {
		c.server.damaged++
	}
	n.data = data
	n.changes++
}

func (c *nfsClient) writeAt(h handle, p []byte, off int64) (int, error) {
	defer c.begin()()
	f, p := c.open[h], slices.Clone(p)
	f.pending = append(f.pending, func() {
		data := make([]byte, max(len(f.node.data), int(off)+len(p)))
		copy(data, f.node.data)
		copy(data[off:], p)
		c.change(f.node, data)
	})
	return len(p), nil
}

func (c *nfsClient) truncate(h handle) {
	defer c.begin()()
	c.change(c.open[h].node, nil)
}

func (c *nfsClient) flush(h handle) error {
	defer c.begin()()
	f := c.open[h]
	if len(f.pending) == 0 {
		return nil
	}
	for _, write := range f.pending {
		write()
	}
	f.pending = nil
	return c.revalidate(f.node)
}

func (c *nfsClient) close(h handle) error {
	err := c.flush(h)
	defer c.begin()()
	if f := c.open[h]; f.node.lockedBy == f {
		f.node.lockedBy = nil
	}
	delete(c.open, h)
	return err
}

// named returns what has a path on the server, and its folder.
func (c *nfsClient) named(p filePath) (folder, n *nfsNode, err error) {
	folder, err = c.reach(path.Dir(p.String()))
	if err != nil {
		return nil, nil, err
	}
	n = folder.children[path.Base(p.String())]
	if n == nil {
		return nil, nil, unix.ENOENT
	}
	return folder, n, nil
}

func (c *nfsClient) rename(_ handle, from, to filePath) error {
	defer c.begin()()
	folder, n, err := c.named(from)
	if err != nil {
		return err
	}
	if old := folder.children[path.Base(to.String())]; old != nil {
		c.drop(old)
	}
	c.setName(folder, path.Base(from.String()), nil)
	c.setName(folder, path.Base(to.String()), n)
	n.published = true
	return nil
}

func (c *nfsClient) remove(p filePath) error {
	defer c.begin()()
	folder, n, err := c.named(p)
	if err != nil {
		return err
	}
	if len(n.children) > 0 {
		return unix.ENOTEMPTY
	}
	c.drop(n)
	c.setName(folder, path.Base(p.String()), nil)
	return nil
}

func (c *nfsClient) refresh(p filePath) error {
	defer c.begin()()
	_, err := c.reach(p.String())
	return err
}

func (c *nfsClient) names(p filePath) ([]string, error) {
	defer c.begin()()
	folder, err := c.reach(p.String())
	if err != nil {
		return nil, err
	}
	return slices.Collect(maps.Keys(folder.children)), nil
}

func (c *nfsClient) removeFolder(p filePath) error    { return c.remove(p) }
func (c *nfsClient) sync(h handle) error              { return c.flush(h) }
func (c *nfsClient) syncFolder(filePath) error        { return nil }
func (c *nfsClient) setAccess(handle, access) error   { return nil }
func (c *nfsClient) readACL(filePath) (string, error) { return "", nil }
func (c *nfsClient) keepsInodes(filePath) bool        { return true }
func (c *nfsClient) isLocal(filePath) (bool, error)   { return false, nil }
