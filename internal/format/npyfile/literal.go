package npyfile

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxDepth bounds the nesting of a header. Each level of struct takes two.
const maxDepth = 66

// parseLiteral parses the Python literals that a header holds: dicts as
// map[string]any, lists and tuples as []any, strings, booleans and ints.
func parseLiteral(text string) (any, error) {
	p := literalParser{rest: text}
	value, err := p.value(0)
	if err == nil && strings.TrimSpace(p.rest) != "" {
		return nil, p.unexpected()
	}
	return value, err
}

type literalParser struct{ rest string }

func (p *literalParser) unexpected() error {
	if p.rest == "" {
		return fmt.Errorf("%w: the header ends too soon", ErrFormat)
	}
	return fmt.Errorf("%w: unexpected %.24q in the header", ErrFormat, p.rest)
}

func (p *literalParser) take(prefix string) (ok bool) {
	p.rest, ok = strings.CutPrefix(strings.TrimLeft(p.rest, " \t\r\n"), prefix)
	return ok
}

func (p *literalParser) value(depth int) (any, error) {
	switch {
	case depth > maxDepth:
		return nil, fmt.Errorf("%w: the header is nested too deeply", ErrFormat)
	case p.take("{"):
		return p.dict(depth)
	case p.take("["):
		return p.sequence("]", depth)
	case p.take("("):
		return p.sequence(")", depth)
	case p.take("True"):
		return true, nil
	case p.take("False"):
		return false, nil
	case p.take("'") || p.take("u'"):
		return p.text('\'')
	case p.take(`"`) || p.take(`u"`):
		return p.text('"')
	}
	rest := strings.TrimLeft(p.rest, "0123456789")
	n, err := strconv.Atoi(p.rest[:len(p.rest)-len(rest)])
	if err != nil {
		return nil, p.unexpected()
	}
	p.rest = strings.TrimPrefix(rest, "L") // Python 2's long
	return n, nil
}

// items calls item for each entry of a comma-separated list up to end.
func (p *literalParser) items(end string, item func() error) error {
	for !p.take(end) {
		if err := item(); err != nil {
			return err
		}
		if p.take(end) {
			break
		}
		if !p.take(",") {
			return p.unexpected()
		}
	}
	return nil
}

func (p *literalParser) sequence(end string, depth int) (any, error) {
	list := []any{}
	err := p.items(end, func() error {
		item, err := p.value(depth + 1)
		list = append(list, item)
		return err
	})
	return list, err
}

func (p *literalParser) dict(depth int) (any, error) {
	dict := map[string]any{}
	err := p.items("}", func() error {
		key, err := p.value(depth + 1)
		if err != nil {
			return err
		}
		name, ok := key.(string)
		if !ok || !p.take(":") {
			return p.unexpected()
		}
		dict[name], err = p.value(depth + 1)
		return err
	})
	return dict, err
}

func (p *literalParser) text(quote byte) (any, error) {
	var text []byte
	for p.rest == "" || p.rest[0] != quote {
		// Python's escapes are Go's, except that \xNN is a code point and that either quote may be escaped.
		if strings.HasPrefix(p.rest, `\'`) || strings.HasPrefix(p.rest, `\"`) {
			text, p.rest = append(text, p.rest[1]), p.rest[2:]
			continue
		}
		r, _, rest, err := strconv.UnquoteChar(p.rest, quote)
		if err != nil {
			return nil, p.unexpected()
		}
		text, p.rest = utf8.AppendRune(text, r), rest
	}
	p.rest = p.rest[1:]
	return string(text), nil
}

// quote returns an ASCII Python literal, so that a header never needs version 3.
func quote(text string) string {
	inner := strconv.QuoteToASCII(text)
	return "'" + strings.ReplaceAll(inner[1:len(inner)-1], "'", `\'`) + "'"
}

// tuple returns a Python tuple of ints.
func tuple(items []int) string {
	if len(items) == 1 {
		return fmt.Sprintf("(%d,)", items[0])
	}
	return "(" + strings.ReplaceAll(strings.Trim(fmt.Sprint(items), "[]"), " ", ", ") + ")"
}
