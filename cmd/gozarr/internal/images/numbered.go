package images

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/sys/lazy"
)

// File is one of several whose names differ in a number.
type File struct {
	Name   string
	Number int64
}

var digits = lazy.Regexp(`[0-9]+`)

// Numbered puts two or more names in the order of the number in which they differ. It fails if they differ in anything else,
// or if the numbers do not go in equal steps, since a stack of those files would have planes in the wrong places.
func Numbered(names []string) ([]File, error) {
	text, numbers := digits().Split(names[0], -1), digits().FindAllString(names[0], -1)
	place := -1
	for _, name := range names[1:] {
		if !slices.Equal(digits().Split(name, -1), text) {
			return nil, fmt.Errorf("the names %s and %s differ in more than a number", names[0], name)
		}
		for i, number := range digits().FindAllString(name, -1) {
			if number == numbers[i] || i == place {
				continue
			}
			if place >= 0 {
				return nil, fmt.Errorf("more than one number changes in the names from %s to %s", names[0], name)
			}
			place = i
		}
	}
	if place < 0 {
		return nil, fmt.Errorf("%s is named twice", names[0])
	}
	files := make([]File, len(names))
	for i, name := range names {
		number, err := strconv.ParseInt(digits().FindAllString(name, -1)[place], 10, 64)
		if err != nil {
			return nil, fmt.Errorf("the number in the name %s is too large", name)
		}
		files[i] = File{name, number}
	}
	slices.SortStableFunc(files, func(a, b File) int { return keypath.CompareNumbered(a.Name, b.Name) })
	return files, checkSteps(files)
}

func checkSteps(files []File) error {
	least := files[1].Number - files[0].Number
	for i, file := range files[1:] {
		if file.Number == files[i].Number {
			return fmt.Errorf("%s and %s have the same number", files[i].Name, file.Name)
		}
		least = min(least, file.Number-files[i].Number)
	}
	for i, file := range files[1:] {
		if file.Number-files[i].Number != least {
			return fmt.Errorf("a file is missing between %s and %s", files[i].Name, file.Name)
		}
	}
	return nil
}
