// Package fold reduces text to the form in which people expect it to match.
package fold

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Text returns the words of s in lower case, without accents, and parted by single spaces:
// "Crème-Fraîche, 8 oz" gives "creme fraiche 8 oz". An apostrophe joins ("Joe's" gives "joes"),
// and any other punctuation parts. Chinese and Japanese are written without spaces, so each
// ideograph is a word.
func Text(s string) string {
	var out strings.Builder
	out.Grow(len(s))
	parted := false
	for _, r := range norm.NFKD.String(strings.Map(undecomposed, s)) {
		switch {
		case silent(r):
		case unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r):
			ideograph := r > unicode.MaxLatin1 && unicode.Is(unicode.Han, r)
			if (parted || ideograph) && out.Len() > 0 {
				out.WriteByte(' ')
			}
			writeLetter(&out, r)
			parted = ideograph
		default:
			parted = true
		}
	}
	return out.String()
}

// Words returns the words of [Text].
func Words(s string) []string { return strings.Fields(Text(s)) }

// undecomposed replaces the signs that decomposition would turn into a space or into letters.
func undecomposed(r rune) rune {
	switch r {
	case '´':
		return '\''
	case '™', '℠':
		return ' '
	}
	return r
}

// silent reports an apostrophe, a soft hyphen, a variation selector or an accent. The marks of
// scripts such as Devanagari are vowels, and stay.
func silent(r rune) bool {
	return r == '\'' || r == '’' || r == 'ʼ' || r == '\u00ad' || r >= 0x300 && r <= 0x36f || r >= 0xfe00 && r <= 0xfe0f
}

// plain spells the letters that Unicode does not decompose.
var plain = map[rune]string{
	'ß': "ss", 'æ': "ae", 'œ': "oe", 'ø': "o", 'ł': "l", 'đ': "d", 'ð': "d", 'þ': "th", 'ħ': "h",
}

func writeLetter(out *strings.Builder, r rune) {
	r = unicode.ToLower(unicode.ToUpper(r)) // The detour unites ς with σ, and ı with i.
	if r > unicode.MaxASCII && plain[r] != "" {
		out.WriteString(plain[r])
	} else {
		out.WriteRune(r)
	}
}
