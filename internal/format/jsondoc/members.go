package jsondoc

import "strings"

// Members calls visit for each member of the object that text holds, without building
// its values. The member's value is text[start:end]. A key shares text's memory
// unless it has escapes. It is for documents that are too large for [Parse].
func Members(text string, visit func(key string, start, end int) error) error {
	p := parser{text: text}
	if !p.take("{") {
		return p.fail("expected an object")
	}
	if err := p.members(0, visit); err != nil {
		return err
	}
	p.skipSpace()
	if p.at < len(text) {
		return p.fail("more follows the value")
	}
	return nil
}

// First returns the text of the value with which text begins.
func First(text string) (string, error) {
	p := parser{text: text}
	err := p.skip(0)
	return text[:p.at], err
}

// members reads up to and including an object's closing brace. visit may be nil.
func (p *parser) members(depth int, visit func(key string, start, end int) error) error {
	for first := true; !p.take("}"); first = false {
		if !first && !p.take(",") {
			return p.fail(`expected "," or "}"`)
		}
		if !p.take(`"`) {
			return p.fail("expected a key in double quotes")
		}
		key, err := p.sharedString()
		if err != nil {
			return err
		}
		if !p.take(":") {
			return p.fail(`expected ":"`)
		}
		p.skipSpace()
		start := p.at
		if err := p.skip(depth + 1); err != nil {
			return err
		}
		if visit == nil {
			continue
		}
		if err := visit(key, start, p.at); err != nil {
			return err
		}
	}
	return nil
}

// sharedString is string, except that it copies nothing if there are no escapes.
func (p *parser) sharedString() (string, error) {
	content, _, closed := strings.Cut(p.text[p.at:], `"`)
	if !closed || strings.Contains(content, `\`) {
		return p.string()
	}
	p.at += len(content) + 1
	return content, nil
}

// skip checks one value and moves past it.
func (p *parser) skip(depth int) (err error) {
	switch {
	case depth > MaxDepth:
		_, err = p.value(depth)
	case p.take(`"`):
		_, err = p.sharedString()
	case p.take("{"):
		err = p.members(depth, nil)
	case p.take("["):
		for first := true; err == nil && !p.take("]"); first = false {
			if !first && !p.take(",") {
				return p.fail(`expected "," or "]"`)
			}
			err = p.skip(depth + 1)
		}
	case !p.skipPositive():
		_, err = p.value(depth)
	}
	return err
}

// skipPositive moves past a positive integer that a comma or a bracket ends, if one is next.
func (p *parser) skipPositive() bool {
	end := p.at
	for end < len(p.text) && p.text[end] >= '0' && p.text[end] <= '9' {
		end++
	}
	if end == p.at || end == len(p.text) || p.text[p.at] == '0' || p.text[end] != ',' && p.text[end] != ']' {
		return false
	}
	p.at = end
	return true
}
