package layout

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/gozarr/zarr/nd"
)

// datePattern matches a date and time as NumPy writes it, down to any part.
var datePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(-\d{3,10}|\d{4,10})(?:-(\d\d)(?:-(\d\d)(?:[T ](\d\d)(?::(\d\d)(?::(\d\d)(\.\d{1,18})?)?)?Z?)?)?)?$`)
})

// unitSeconds has the length of each of NumPy's units that has a fixed one.
var unitSeconds = map[string]string{
	"W": "604800", "D": "86400", "h": "3600", "m": "60", "s": "1",
	"ms": "1e-3", "us": "1e-6", "ns": "1e-9", "ps": "1e-12", "fs": "1e-15", "as": "1e-18",
}

// dateElement returns the datetime64 that is exactly the instant of a text that matches datePattern.
func dateElement(t nd.DType, text string) (nd.Fill, error) {
	fields := datePattern().FindStringSubmatch(text)
	var n [6]int
	for i, absent := range [6]string{"", "1", "1", "0", "0", "0"} {
		n[i], _ = strconv.Atoi(cmp.Or(fields[i+1], absent)) // the pattern allows only digits
	}
	at := time.Date(n[0], time.Month(n[1]), n[2], n[3], n[4], n[5], 0, time.UTC)
	if n != [6]int{at.Year(), int(at.Month()), at.Day(), at.Hour(), at.Minute(), at.Second()} {
		return nd.Fill{}, fmt.Errorf("there is no date %s", text)
	}
	count, _ := new(big.Rat).SetString("0" + fields[7])
	unit, scale := t.TimeUnit()
	step, fits := new(big.Rat).SetString(unitSeconds[unit])
	if months := map[string]int64{"Y": 12, "M": 1}[unit]; months > 0 {
		fits = count.Sign() == 0 && [4]int(n[2:]) == [4]int{1, 0, 0, 0}
		step = big.NewRat(months, 1)
		count.SetInt64(int64((n[0]-1970)*12 + n[1] - 1))
	} else {
		count.Add(count, big.NewRat(at.Unix(), 1))
	}
	if fits {
		count.Quo(count, step.Mul(step, big.NewRat(int64(scale), 1)))
		fits = count.IsInt() && count.Num().IsInt64() && count.Num().Int64() != math.MinInt64
	}
	if !fits {
		return nd.Fill{}, fmt.Errorf("%v cannot hold %s exactly", t, text)
	}
	return nd.NewFill(t, count.Num().Int64())
}
