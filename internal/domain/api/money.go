package api

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"
)

// Money writes an amount of a minor unit in the major one.
func Money(amount int64, currency string) string {
	decimals := decimalsOf(currency)
	if decimals == 0 {
		return humanize.Comma(amount) + " " + currency
	}
	unit := int64(math.Pow10(decimals))
	return fmt.Sprintf("%s.%0*d %s", humanize.Comma(amount/unit), decimals, amount%unit, currency)
}

// decimalsOf follows ISO 4217. x/text/currency follows what is usually shown, which for IDR and others is fewer.
func decimalsOf(currency string) int {
	switch currency {
	case "BIF", "CLP", "DJF", "GNF", "ISK", "JPY", "KMF", "KRW", "PYG", "RWF", "UGX", "UYI", "VND", "VUV", "XAF", "XOF", "XPF":
		return 0
	case "BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND":
		return 3
	case "CLF", "UYW":
		return 4
	}
	return 2
}
