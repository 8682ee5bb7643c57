package search

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Words returns the words of text in the form in which they compare: without case, accents or
// plural endings, and without words such as "of" that mean nothing. "16oz" is two words.
func Words(text string) []string {
	var words []string
	var word []rune
	end := func() {
		if w := string(word); w != "" && !slices.Contains(empty, w) {
			words = append(words, stem(w))
		}
		word = word[:0]
	}
	for _, r := range norm.NFKD.String(text) {
		switch {
		case unicode.Is(unicode.Mn, r) || r == '\'' || r == '’':
		case unicode.IsLetter(r) || unicode.IsDigit(r):
			if len(word) > 0 && unicode.IsDigit(r) != unicode.IsDigit(word[0]) {
				end()
			}
			word = append(word, unicode.ToLower(r))
		default:
			end()
		}
	}
	end()
	return words
}

// stem gives an English noun and its plural one spelling, which need not be a word:
// "berri" for berry and berries, "loav" for loaf and loaves.
func stem(w string) string {
	if len(w) > 3 && !strings.HasSuffix(w, "ss") {
		w = strings.TrimSuffix(w, "s")
	}
	if len(w) > 4 || strings.HasSuffix(w, "xe") {
		w = strings.TrimSuffix(w, "e")
	}
	if len(w) > 3 {
		switch last := len(w) - 1; w[last] {
		case 'y':
			return w[:last] + "i"
		case 'f':
			return w[:last] + "v"
		}
	}
	return w
}

var (
	empty = strings.Fields("a an and any at buy for i in me my need of on or please some the to want with")
	// qualifiers are what recipes and agents say around the thing that they are after.
	qualifiers = Words(`organic fresh freshly ripe raw large medium small big whole extra good best cheap quality
		chopped diced minced sliced grated crushed peeled softened melted finely thinly taste optional about
		clove head bunch sprig stalk stick slice piece pinch dash handful loaf dozen half one two three four five six
		bag bottle box can carton jar pack package cup tablespoon tbsp teaspoon tsp
		oz ounce fl lb lbs pound g gram kg ml l liter litre pint quart gallon ct count x`)
)

func isQualifier(word string) bool {
	return '0' <= word[0] && word[0] <= '9' || slices.Contains(qualifiers, word)
}

// isTypo reports whether typed is a slip of the fingers for word. Swapping two neighbours costs
// 1, and adding, dropping or changing a letter 2; longer words may spend more.
func isTypo(typed, word string) bool {
	var budget int
	switch n := max(len(typed), len(word)); {
	case n >= 8:
		budget = 4
	case n >= 5:
		budget = 2
	case n == 4:
		budget = 1
	}
	return within(typed, word, budget)
}

func within(a, b string, budget int) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	switch {
	case budget < 0:
		return false
	case a == "" || b == "":
		return 2*(len(a)+len(b)) <= budget
	case len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] && within(a[2:], b[2:], budget-1):
		return true
	}
	return within(a[1:], b[1:], budget-2) || within(a[1:], b, budget-2) || within(a, b[1:], budget-2)
}
