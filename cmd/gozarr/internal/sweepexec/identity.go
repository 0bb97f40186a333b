package sweepexec

import (
	"context"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/sweep"
)

// ErrOtherProgram reports a sweep whose results come from another program.
var ErrOtherProgram = errors.New("its results come from another program: the command, or a script or executable that it names, has changed")

const (
	// identityKey is the attribute of a sweep's values that tells which program computed them.
	identityKey     = "gozarr_program"
	identityVersion = 1
	// hashRounds makes it slow to guess a secret argument from the attribute.
	hashRounds = 100_000
)

var scriptExtensions = []string{".bash", ".jar", ".jl", ".js", ".lua", ".m", ".pl", ".py", ".r", ".rb", ".sh", ".zsh"}

// Identity keeps the results of two programs out of one sweep. A program is
// recorded along with its first result, so a command that has only ever failed
// can be corrected freely. It is safe for concurrent use.
type Identity struct {
	program *Program
	values  Attributes
	digest  string

	mu       sync.Mutex
	recorded bool
	refusal  error
}

// Identify returns the identity of p, for the sweep that has the given attributes.
func (p *Program) Identify(values Attributes) (*Identity, error) {
	digest := sha256.New()
	for i, arg := range p.args {
		code, err := codeDigest(arg, i == 0)
		if err != nil {
			return nil, err
		}
		_, _ = fmt.Fprintf(digest, "%d:%s%x;", len(arg), arg, code) // a hash takes all writes
	}
	return &Identity{program: p, values: values, digest: string(digest.Sum(nil))}, nil
}

// codeDigest returns the hash of the script or executable that an argument names,
// or nil. Other files are left out, since a program may write to them. So are
// commands on the PATH, which differ between the machines of a cluster.
func codeDigest(arg string, isCommand bool) ([]byte, error) {
	info, err := os.Stat(arg)
	if err != nil || !info.Mode().IsRegular() || (isCommand && filepath.Base(arg) == arg) {
		return nil, nil
	}
	isScript := slices.Contains(scriptExtensions, strings.ToLower(filepath.Ext(arg)))
	if !isCommand && !isScript && info.Mode()&0o111 == 0 {
		return nil, nil
	}
	file, err := os.Open(arg)
	if errors.Is(err, fs.ErrPermission) {
		return nil, nil // it may be run but not read
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	digest := sha256.New()
	_, err = io.Copy(digest, file)
	return digest.Sum(nil), err
}

func (id *Identity) hash(salt string) (string, error) {
	key, err := pbkdf2.Key(sha256.New, id.digest, []byte(salt), hashRounds, sha256.Size)
	return hex.EncodeToString(key), err
}

// compare returns ErrOtherProgram unless attribute is this program's.
func (id *Identity) compare(attribute any) error {
	fields, _ := attribute.(map[string]any)
	version, err := jsondoc.Int(fields["version"])
	if err != nil || version != identityVersion {
		return fmt.Errorf("attribute %s has version %s, and this release reads version %d",
			identityKey, jsondoc.Brief(fields["version"]), identityVersion)
	}
	salt, _ := fields["salt"].(string)
	hash, err := id.hash(salt)
	if err == nil && fields["hash"] != hash {
		return ErrOtherProgram
	}
	return err
}

func (id *Identity) set(attrs zarr.Attrs) error {
	salt := rand.Text()
	hash, err := id.hash(salt)
	attrs[identityKey] = map[string]any{"version": identityVersion, "salt": salt, "hash": hash}
	return err
}

// Check returns [ErrOtherProgram] if the sweep records another program. Call it,
// or Replace, before Compute.
func (id *Identity) Check() error {
	attribute, ok := id.values.Attrs()[identityKey]
	if !ok {
		return nil
	}
	err := id.compare(attribute)
	id.recorded = err == nil
	return err
}

// Replace records the program in place of any other.
func (id *Identity) Replace(ctx context.Context) error {
	if err := id.Check(); !errors.Is(err, ErrOtherProgram) {
		return err
	}
	err := id.values.UpdateAttrs(ctx, id.set)
	id.recorded = err == nil
	return err
}

// Compute is [Program.Compute], but fails with [ErrOtherProgram] if another
// program has been the first to give a result.
func (id *Identity) Compute(ctx context.Context, c sweep.Cell) ([]any, error) {
	if err := id.Refusal(); err != nil {
		return nil, err
	}
	value, err := id.program.Compute(ctx, c)
	if err != nil {
		return nil, err
	}
	return value, id.record(ctx)
}

// Refusal returns [ErrOtherProgram] once Compute has, and nil before.
func (id *Identity) Refusal() error {
	id.mu.Lock()
	defer id.mu.Unlock()
	return id.refusal
}

func (id *Identity) record(ctx context.Context) error {
	id.mu.Lock()
	defer id.mu.Unlock()
	if id.recorded || id.refusal != nil {
		return id.refusal
	}
	err := id.values.UpdateAttrs(ctx, func(attrs zarr.Attrs) error {
		if attribute, ok := attrs[identityKey]; ok {
			return id.compare(attribute)
		}
		return id.set(attrs)
	})
	id.recorded = err == nil
	if errors.Is(err, ErrOtherProgram) {
		id.refusal = ErrOtherProgram
	}
	return err
}
