package location

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ucpkit/ucpkit/internal/fold"
)

// query is what a store's text must hold. Each word is the start of one, or a whole number.
type query struct {
	words []string
	// An address may end in a country under any name, in a region's code, or in a town that is
	// named like a country. A store then has either the code or the last words.
	code string
	last []string
}

func parseQuery(text string) (q query) {
	if i := strings.LastIndexByte(text, ','); i >= 0 {
		tail := squeeze(text[i:])
		code := squeeze(parseCountry(tail))
		if tail == "on" {
			code = tail // Ontario is no filler here.
		}
		if _, region := regionsByName()[tail]; code != "" && !region { // Georgia
			text, q.code, q.last = text[:i], " "+code+" ", queryWords(text[i:])
		}
	}
	q.words = queryWords(text)
	return q
}

func (q *query) matches(text string) bool {
	return holds(text, q.words) && (strings.Contains(text, q.code) || q.last != nil && holds(text, q.last))
}

func holds(text string, words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

// filler is what people put around the words that tell stores apart.
var filler = strings.Fields("a an any around at by close closest find for i in is me my near nearby nearest of on please the to with " +
	"branch branches groceries grocery location locations shop shops store stores supermarket supermarkets " +
	"ave avenue blvd boulevard rd road st street")

var zipPlusFour = regexp.MustCompile(`\b(\d{5})-?\d{4}\b`)

func queryWords(text string) (words []string) {
	if text == "" {
		return nil
	}
	for _, word := range distinct(fold.Words(zipPlusFour.ReplaceAllString(text, "$1"))) {
		switch {
		case slices.Contains(filler, word):
		case strings.Trim(word, "0123456789") == "":
			words = append(words, " "+word+" ")
		default:
			words = append(words, " "+word)
		}
	}
	return words
}
