package pickle

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"slices"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/pickleop"
)

type nodeKind uint8

const (
	listNode nodeKind = iota
	tupleNode
	setNode
	frozenSetNode
	dictNode
	callNode
	newNode
)

// node is a container or an object that later opcodes may still change. Its
// parts are nodes or finished values.
type node struct {
	kind    nodeKind
	items   []any
	entries []any // keys and values by turns
	recipe  *recipe

	// What the resolver found, kept so that a shared node is converted once.
	visiting, resolved bool
	value              any
	size, height       int
}

type recipe struct{ maker, args, keywords, state any }

// machine runs a pickle's opcodes. After a failure its methods do nothing harmful.
type machine struct {
	data  []byte
	at    int
	stack []any
	floor int   // the stack's length at the last mark
	marks []int // the floors below that
	memo  map[uint64]any
	err   error
}

// run returns the graph of nodes that data describes.
func run(data []byte, limit int) (any, error) {
	if len(data) < 2 || data[0] != pickleop.Proto {
		return nil, fmt.Errorf("%w: it does not start as protocols 2 to 5 do", ErrFormat)
	}
	if len(data) > limit {
		return nil, tooLarge(limit)
	}
	m := machine{data: data}
	for parts := 0; m.err == nil; {
		before := len(m.stack)
		op := byte(m.word(1))
		if op == pickleop.Stop {
			root := m.pop()
			if m.at != len(data) {
				m.fail("%d bytes follow its end", len(data)-m.at)
			}
			return root, m.err
		}
		m.step(op)
		if len(m.stack) > before {
			parts++
			if parts > limit/valueSize {
				return nil, tooLarge(limit)
			}
		}
	}
	return nil, m.err
}

func tooLarge(limit int) error {
	return fmt.Errorf("%w: the value takes more than %d bytes", errs.ErrLimit, limit)
}

func (m *machine) fail(format string, args ...any) {
	if m.err == nil {
		m.err = fmt.Errorf("%w: at byte %d: %s", ErrFormat, m.at, fmt.Sprintf(format, args...))
	}
}

func (m *machine) step(op byte) {
	if value, ok := m.literal(op); ok {
		m.push(value)
		return
	}
	switch op {
	case pickleop.Proto:
		if version := m.word(1); version < 2 || version > protocol {
			m.fail("protocol %d is not supported", version)
		}
	case pickleop.Frame:
		if m.word(8) > uint64(len(m.data)-m.at) {
			m.fail("it is cut short")
		}
	case pickleop.Mark:
		m.marks, m.floor = append(m.marks, m.floor), len(m.stack)
	case pickleop.Pop:
		m.pop()
	case pickleop.PopMark:
		m.popMarked()
	case pickleop.Dup:
		m.push(m.top())
	case pickleop.Memoize:
		m.remember(uint64(len(m.memo)))
	case pickleop.BinPut:
		m.remember(m.word(1))
	case pickleop.LongBinPut:
		m.remember(m.word(4))
	case pickleop.BinGet:
		m.recall(m.word(1))
	case pickleop.LongBinGet:
		m.recall(m.word(4))
	case pickleop.EmptyList:
		m.push(&node{kind: listNode})
	case pickleop.EmptyDict:
		m.push(&node{kind: dictNode})
	case pickleop.EmptySet:
		m.push(&node{kind: setNode})
	case pickleop.EmptyTuple:
		m.push(&node{kind: tupleNode})
	case pickleop.Tuple1, pickleop.Tuple2, pickleop.Tuple3:
		m.push(&node{kind: tupleNode, items: slices.Clone(m.popN(int(op-pickleop.Tuple1) + 1))})
	case pickleop.Tuple:
		m.push(&node{kind: tupleNode, items: slices.Clone(m.popMarked())})
	case pickleop.FrozenSet:
		m.push(&node{kind: frozenSetNode, items: slices.Clone(m.popMarked())})
	case pickleop.Append:
		m.addItems(listNode, m.popN(1))
	case pickleop.Appends:
		m.addItems(listNode, m.popMarked())
	case pickleop.AddItems:
		m.addItems(setNode, m.popMarked())
	case pickleop.SetItem:
		m.addEntries(m.popN(2))
	case pickleop.SetItems:
		m.addEntries(m.popMarked())
	case pickleop.Global:
		m.push(Global{m.line(), m.line()})
	case pickleop.StackGlobal:
		m.stackGlobal()
	case pickleop.Reduce:
		m.construct(callNode, nil)
	case pickleop.NewObj:
		m.construct(newNode, nil)
	case pickleop.NewObjEx:
		m.construct(newNode, m.pop())
	case pickleop.Build:
		state := m.pop()
		if n := m.target(callNode); n != nil {
			n.recipe.state = state
		}
	default:
		m.fail("opcode 0x%02x is not supported", op)
	}
}

// literal reads the value of an opcode that needs no stack.
func (m *machine) literal(op byte) (value any, ok bool) {
	switch op {
	case pickleop.None:
	case pickleop.NewTrue, pickleop.NewFalse:
		value = op == pickleop.NewTrue
	case pickleop.BinInt1:
		value = int64(m.word(1))
	case pickleop.BinInt2:
		value = int64(m.word(2))
	case pickleop.BinInt:
		value = int64(int32(m.word(4)))
	case pickleop.Long1:
		value = parseLong(m.counted(1))
	case pickleop.Long4:
		value = parseLong(m.counted(4))
	case pickleop.BinFloat:
		value = math.Float64frombits(bits.ReverseBytes64(m.word(8)))
	case pickleop.ShortBinUnicode:
		value = string(m.counted(1))
	case pickleop.BinUnicode:
		value = string(m.counted(4))
	case pickleop.BinUnicode8:
		value = string(m.counted(8))
	case pickleop.ShortBinBytes:
		value = bytes.Clone(m.counted(1))
	case pickleop.BinBytes:
		value = bytes.Clone(m.counted(4))
	case pickleop.BinBytes8:
		value = bytes.Clone(m.counted(8))
	case pickleop.ByteArray8:
		value = ByteArray(bytes.Clone(m.counted(8)))
	default:
		return nil, false
	}
	return value, true
}

// parseLong reads a little-endian integer in two's complement.
func parseLong(b []byte) any {
	digits := slices.Clone(b)
	slices.Reverse(digits)
	n := new(big.Int).SetBytes(digits)
	if len(digits) > 0 && digits[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
	}
	if n.IsInt64() {
		return n.Int64()
	}
	return n
}

func (m *machine) take(n uint64) []byte {
	if n > uint64(len(m.data)-m.at) {
		m.fail("it is cut short")
		return nil
	}
	m.at += int(n)
	return m.data[m.at-int(n) : m.at]
}

func (m *machine) word(size uint64) uint64 {
	var word [8]byte
	copy(word[:], m.take(size))
	return binary.LittleEndian.Uint64(word[:])
}

func (m *machine) counted(size uint64) []byte { return m.take(m.word(size)) }

func (m *machine) line() string {
	line, _, _ := bytes.Cut(m.data[m.at:], []byte{'\n'})
	m.take(uint64(len(line)) + 1)
	return string(line)
}

func (m *machine) push(value any) { m.stack = append(m.stack, value) }

// popN returns values that stay valid until the next push.
func (m *machine) popN(n int) []any {
	rest := len(m.stack) - n
	if rest < m.floor {
		m.fail("an opcode lacks its operands")
		return make([]any, n)
	}
	values := m.stack[rest:]
	m.stack = m.stack[:rest]
	return values
}

func (m *machine) pop() any { return m.popN(1)[0] }

func (m *machine) top() any {
	value := m.pop()
	m.push(value)
	return value
}

func (m *machine) popMarked() []any {
	last := len(m.marks) - 1
	if last < 0 {
		m.fail("a mark is missing")
		return nil
	}
	values := m.popN(len(m.stack) - m.floor)
	m.floor, m.marks = m.marks[last], m.marks[:last]
	return values
}

func (m *machine) remember(key uint64) {
	if m.memo == nil {
		m.memo = map[uint64]any{}
	}
	m.memo[key] = m.top()
}

func (m *machine) recall(key uint64) {
	value, ok := m.memo[key]
	if !ok {
		m.fail("reference %d is not defined", key)
	}
	m.push(value)
}

// target returns the top of the stack, which must be an object or of the given kind.
func (m *machine) target(kind nodeKind) *node {
	n, ok := m.top().(*node)
	if !ok || n.kind != kind && n.recipe == nil {
		m.fail("an opcode changes a value of the wrong kind")
		return nil
	}
	return n
}

func (m *machine) addItems(kind nodeKind, items []any) {
	if n := m.target(kind); n != nil {
		n.items = append(n.items, items...)
	}
}

func (m *machine) addEntries(entries []any) {
	if len(entries)%2 != 0 {
		m.fail("a key lacks its value")
	} else if n := m.target(dictNode); n != nil {
		n.entries = append(n.entries, entries...)
	}
}

func (m *machine) stackGlobal() {
	name, isName := m.pop().(string)
	module, isModule := m.pop().(string)
	if !isName || !isModule {
		m.fail("the name of a class is not text")
	}
	m.push(Global{module, name})
}

func (m *machine) construct(kind nodeKind, keywords any) {
	args := m.pop()
	m.push(&node{kind: kind, recipe: &recipe{maker: m.pop(), args: args, keywords: keywords}})
}
