package ucp

import (
	"strconv"
	"strings"
)

// MinorDigits returns how many decimals ISO 4217 gives a currency: 2 for USD, 0 for JPY, 3 for
// KWD. Locale libraries give the digits in everyday use instead, which differ for some.
func MinorDigits(currency string) int {
	switch currency {
	case "BIF", "CLP", "DJF", "GNF", "ISK", "JPY", "KMF", "KRW", "PYG", "RWF", "UGX", "UYI", "VND", "VUV", "XAF", "XOF", "XPF":
		return 0
	case "BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND":
		return 3
	case "CLF", "UYW":
		return 4
	default:
		return 2
	}
}

// Decimal writes value×10^-digits exactly: Decimal(-5, 2) is "-0.05".
func Decimal(value int64, digits int) string {
	text := strconv.FormatInt(value, 10)
	if digits <= 0 {
		return text
	}
	magnitude := strings.TrimPrefix(text, "-")
	sign := text[:len(text)-len(magnitude)]
	magnitude = strings.Repeat("0", max(0, digits+1-len(magnitude))) + magnitude
	point := len(magnitude) - digits
	return sign + magnitude[:point] + "." + magnitude[point:]
}
