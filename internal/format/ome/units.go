package ome

import (
	"strconv"
	"strings"
)

// The types of axes that the specification knows.
const (
	Space       = "space"
	Time        = "time"
	ChannelType = "channel"
)

// Axis is an axis of an image. Type and Unit may be empty.
type Axis struct{ Name, Type, Unit string }

// TypeOf returns the type that an axis of a name usually has, or "".
func TypeOf(name string) string {
	switch strings.ToLower(name) {
	case "z", "y", "x":
		return Space
	case "t", "time":
		return Time
	case "c", "channel", "channels":
		return ChannelType
	}
	return ""
}

// A unit is so many metres or seconds.
type unit struct {
	kind   string
	factor float64
}

var units = func() map[string]unit {
	all := map[string]unit{
		"angstrom": {Space, 1e-10}, "inch": {Space, 0.0254}, "foot": {Space, 0.3048}, "yard": {Space, 0.9144},
		"mile": {Space, 1609.344}, "parsec": {Space, 3.085677581491367e16},
		"minute": {Time, 60}, "hour": {Time, 3600}, "day": {Time, 86400},
	}
	for prefix, power := range map[string]int{
		"yocto": -24, "zepto": -21, "atto": -18, "femto": -15, "pico": -12, "nano": -9, "micro": -6, "milli": -3, "centi": -2, "deci": -1,
		"": 0, "hecto": 2, "kilo": 3, "mega": 6, "giga": 9, "tera": 12, "peta": 15, "exa": 18, "zetta": 21, "yotta": 24,
	} {
		factor, _ := strconv.ParseFloat("1e"+strconv.Itoa(power), 64)
		all[prefix+"meter"] = unit{Space, factor}
		all[prefix+"second"] = unit{Time, factor}
	}
	return all
}()

// unitSpellings has the symbols of OME-XML, and what ImageJ writes.
var unitSpellings = func() map[string]string {
	all := map[string]string{
		"\u00c5": "angstrom", "\u212b": "angstrom", "micron": "micrometer", "microns": "micrometer",
		"in": "inch", "ft": "foot", "yd": "yard", "mi": "mile", "pc": "parsec",
		"msec": "millisecond", "sec": "second", "min": "minute", "h": "hour", "hr": "hour", "d": "day",
	}
	for symbol, prefix := range map[string]string{
		"y": "yocto", "z": "zepto", "a": "atto", "f": "femto", "p": "pico", "n": "nano", "\u00b5": "micro", "\u03bc": "micro", "u": "micro",
		"m": "milli", "c": "centi", "d": "deci", "": "", "h": "hecto", "k": "kilo",
		"M": "mega", "G": "giga", "T": "tera", "P": "peta", "E": "exa", "Z": "zetta", "Y": "yotta",
	} {
		all[symbol+"m"] = prefix + "meter"
		all[symbol+"s"] = prefix + "second"
	}
	return all
}()

// UnitName returns the specification's name for a unit such as "µm", "microns" or "nanometres". An unknown one stays as it is.
func UnitName(spelling string) string {
	if name, ok := unitSpellings[spelling]; ok {
		return name
	}
	name := strings.Replace(strings.TrimSuffix(strings.ToLower(spelling), "s"), "metre", "meter", 1)
	if _, ok := units[name]; ok {
		return name
	}
	return spelling
}

// UnitFactor returns how many metres or seconds a unit is, and whether it is one of [Space] or of [Time].
// For an unknown unit it returns 0 and "".
func UnitFactor(name string) (factor float64, kind string) {
	u := units[UnitName(name)]
	return u.factor, u.kind
}

// ConvertUnit returns x, which is in one unit, in another. It reports false unless they are the same or measure the same.
func ConvertUnit(x float64, from, to string) (float64, bool) {
	if UnitName(from) == UnitName(to) {
		return x, true
	}
	fromFactor, fromKind := UnitFactor(from)
	toFactor, toKind := UnitFactor(to)
	if fromKind == "" || fromKind != toKind {
		return 0, false
	}
	// Rounding to 15 digits undoes the error of the factors, so that 500 nm are exactly 0.5 µm.
	converted, _ := strconv.ParseFloat(strconv.FormatFloat(x*(fromFactor/toFactor), 'e', 14, 64), 64)
	return converted, true
}
