package pickle

import (
	"fmt"
	"math/big"

	"github.com/gozarr/zarr/internal/errs"
)

// resolver turns a graph of nodes into Go values. A shared node is converted
// once but counted at each use, since whoever walks the result meets it each time.
type resolver struct {
	limits
	used int
	// reached is the deepest level seen under the node that is being converted.
	reached int
	err     error
}

func (r *resolver) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// spend counts bytes towards the limit, and reports whether all is still well.
func (r *resolver) spend(bytes int) bool {
	if bytes > r.size-r.used {
		r.fail(tooLarge(r.size))
	} else {
		r.used += bytes
	}
	return r.err == nil
}

func (r *resolver) reach(level int) bool {
	r.reached = max(r.reached, level)
	if level > r.depth {
		r.fail(fmt.Errorf("%w: the value is nested more than %d deep", errs.ErrLimit, r.depth))
	}
	return r.err == nil
}

func (r *resolver) resolve(part any, level int) any {
	n, ok := part.(*node)
	switch {
	case r.err != nil:
		return nil
	case !ok:
		r.spend(valueSize + contentSize(part))
		return part
	case n.visiting:
		r.fail(fmt.Errorf("%w: the value contains itself", errs.ErrLimit))
	case n.resolved:
		r.spend(n.size)
		r.reach(level + n.height)
	case r.reach(level + 1):
		used, reached := r.used, r.reached
		n.visiting, r.reached = true, level+1
		r.spend(valueSize)
		n.value = r.convert(n, level+1)
		n.visiting, n.resolved = false, true
		n.size, n.height = r.used-used, r.reached-level
		r.reached = max(r.reached, reached)
	}
	return n.value
}

func contentSize(value any) int {
	switch v := value.(type) {
	case string:
		return len(v)
	case []byte:
		return len(v)
	case ByteArray:
		return len(v)
	case *big.Int:
		return v.BitLen() / 8
	case Global:
		return len(v.Module) + len(v.Name)
	}
	return 0
}

func (r *resolver) convert(n *node, level int) any {
	items := n.items
	for i, item := range items {
		items[i] = r.resolve(item, level)
	}
	var entries Dict
	for i := 0; i < len(n.entries); i += 2 {
		entries = append(entries, Item{r.resolve(n.entries[i], level), r.resolve(n.entries[i+1], level)})
	}
	if n.recipe != nil {
		return r.object(n, Object{Called: n.kind == callNode, Items: items, Entries: entries}, level)
	}
	if items == nil {
		items = []any{}
	}
	switch n.kind {
	case tupleNode:
		return Tuple(items)
	case setNode:
		return Set(items)
	case frozenSetNode:
		return FrozenSet(items)
	case dictNode:
		if entries == nil {
			return Dict{}
		}
		return entries
	}
	return items
}

func (r *resolver) object(n *node, o Object, level int) any {
	var isTuple, isDict, isNamed bool
	maker, keywords := r.resolve(n.recipe.maker, level), r.resolve(n.recipe.keywords, level)
	o.Args, isTuple = r.resolve(n.recipe.args, level).(Tuple)
	o.Keywords, isDict = keywords.(Dict)
	o.State = r.resolve(n.recipe.state, level)
	if !isTuple || !isDict && keywords != nil {
		r.fail(fmt.Errorf("%w: the arguments of an object are not a tuple and a dict", ErrFormat))
	}
	if r.err != nil {
		return nil
	}
	o.Class, isNamed = maker.(Global)
	if !isNamed {
		o.Args = append(Tuple{maker}, o.Args...)
		return o
	}
	if value, ok := standardValue(o); ok {
		return value
	}
	if value, ok := r.numpyValue(o); ok {
		return value
	}
	return o
}
