// Package jsondoc reads and writes JSON as Python does, losing nothing on the way.
//
// It exists because encoding/json refuses the bare NaN and Infinity that Zarr
// metadata holds, and replaces unpaired surrogates. Values are nil, bool,
// string, json.Number (the exact digits), float64 (only when not finite), []any
// and map[string]any.
//
// It imports neither nd nor anything above it.
package jsondoc

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// MaxDepth bounds the nesting of lists and objects.
const MaxDepth = 128

// Parse reads one value from UTF-8, or from UTF-16 with a byte order mark.
func Parse(data []byte) (any, error) {
	text, err := decodeText(data)
	if err != nil {
		return nil, err
	}
	p := parser{text: text}
	value, err := p.value(0)
	if err != nil {
		return nil, err
	}
	// Some tools pad a file with NULs or end it with Ctrl-Z.
	if p.skipSpace(); strings.Trim(p.text[p.at:], "\x00\x1a \t\r\n") != "" {
		return nil, p.fail("more follows the value")
	}
	return value, nil
}

type parser struct {
	text string
	at   int
}

func (p *parser) fail(what string) error {
	if p.at >= len(p.text) {
		return fmt.Errorf("not valid JSON: it ends early, after %d bytes", len(p.text))
	}
	if p.text[p.at] == 0 {
		return errNUL
	}
	switch before, rest := strings.TrimSpace(p.text[:p.at]), p.text[p.at:]; {
	case strings.HasSuffix(before, ",") && (rest[0] == '}' || rest[0] == ']'):
		what = "a comma cannot follow the last item"
	case strings.HasPrefix(rest, "//") || strings.HasPrefix(rest, "/*"):
		what = "JSON has no comments"
	}
	line := 1 + strings.Count(p.text[:p.at], "\n")
	return fmt.Errorf("not valid JSON: line %d, at %.24q: %s", line, p.text[p.at:], what)
}

func (p *parser) skipSpace() {
	for ; p.at < len(p.text); p.at++ {
		if c := p.text[p.at]; c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return
		}
	}
}

func (p *parser) take(token string) bool {
	p.skipSpace()
	if !strings.HasPrefix(p.text[p.at:], token) {
		return false
	}
	p.at += len(token)
	return true
}

func (p *parser) value(depth int) (any, error) {
	switch {
	case depth > MaxDepth:
		return nil, fmt.Errorf("JSON nesting exceeds the depth limit of %d", MaxDepth)
	case p.take(`"`):
		return p.string()
	case p.take("{"):
		return p.object(depth)
	case p.take("["):
		return p.list(depth)
	}
	end := p.at
	for end < len(p.text) && !strings.ContainsRune(",]} \t\r\n\x00\x1a", rune(p.text[end])) {
		end++
	}
	var value any
	switch word := p.text[p.at:end]; word {
	case "null":
	case "true", "false":
		value = word == "true"
	case "NaN":
		value = math.NaN()
	case "Infinity":
		value = math.Inf(1)
	case "-Infinity":
		value = math.Inf(-1)
	default:
		if !IsNumber(word) {
			return nil, p.fail("expected a value")
		}
		value = json.Number(word)
	}
	p.at = end
	return value, nil
}

// IsNumber reports whether text is a JSON number.
func IsNumber(text string) bool {
	isDigit := func(c byte) bool { return c >= '0' && c <= '9' }
	return text != "" && (text[0] == '-' || isDigit(text[0])) && isDigit(text[len(text)-1]) && json.Valid([]byte(text))
}

func (p *parser) list(depth int) (any, error) {
	list := []any{}
	for !p.take("]") {
		if len(list) > 0 && !p.take(",") {
			return nil, p.fail(`expected "," or "]"`)
		}
		item, err := p.value(depth + 1)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	return list, nil
}

func (p *parser) object(depth int) (any, error) {
	object := map[string]any{}
	for !p.take("}") {
		if len(object) > 0 && !p.take(",") {
			return nil, p.fail(`expected "," or "}"`)
		}
		if !p.take(`"`) {
			return nil, p.fail("expected a key in double quotes")
		}
		key, err := p.string()
		if err != nil {
			return nil, err
		}
		if !p.take(":") {
			return nil, p.fail(`expected ":"`)
		}
		if object[key], err = p.value(depth + 1); err != nil {
			return nil, err
		}
	}
	return object, nil
}

// string reads up to and including the closing quote.
func (p *parser) string() (string, error) {
	var out []byte
	for {
		n := strings.IndexAny(p.text[p.at:], `"\`)
		if n < 0 || p.text[p.at+n] == '\\' && p.at+n+1 == len(p.text) {
			p.at = len(p.text)
			return "", p.fail("")
		}
		out = append(out, p.text[p.at:p.at+n]...)
		p.at += n
		if p.text[p.at] == '"' {
			p.at++
			return string(out), nil
		}
		if short := strings.IndexByte(`"\/bfnrt`, p.text[p.at+1]); short >= 0 {
			out, p.at = append(out, "\"\\/\b\f\n\r\t"[short]), p.at+2
			continue
		}
		r, ok := p.codeUnit()
		if !ok {
			return "", p.fail("unknown escape")
		}
		p.at += len(`\u0000`)
		if low, ok := p.codeUnit(); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
			r, p.at = utf16.DecodeRune(r, low), p.at+len(`\u0000`)
		}
		out = appendCodePoint(out, r)
	}
}

func (p *parser) codeUnit() (rune, bool) {
	digits, ok := strings.CutPrefix(p.text[p.at:], `\u`)
	if !ok || len(digits) < 4 {
		return 0, false
	}
	unit, err := strconv.ParseUint(digits[:4], 16, 16)
	return rune(unit), err == nil
}

// appendCodePoint encodes an unpaired surrogate like any other code point, so that it survives a rewrite.
func appendCodePoint(b []byte, r rune) []byte {
	if utf16.IsSurrogate(r) {
		return append(b, 0xed, 0x80|byte(r>>6)&0x3f, 0x80|byte(r)&0x3f)
	}
	return utf8.AppendRune(b, r)
}
