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
	// named like a country. A store then lies in one of the two areas, or has the last words.
	end  area
	last []string
}

func parseQuery(text string) (q query) {
	if i := strings.LastIndexByte(text, ','); i >= 0 {
		tail := squeeze(text[i:])
		country := parseCountry(tail)
		switch _, region := regionsByName()[tail]; {
		case len(tail) == 2 && (country != "" || tail == "on"): // Ontario is no filler here.
			text, q.end = text[:i], area{country, tail}
		case country != "" && !region: // Georgia
			text, q.end.country, q.last = text[:i], country, queryWords(text[i:])
		}
	}
	q.words = queryWords(text)
	return q
}

func (q *query) matches(s *entry) bool {
	ends := q.end == area{} || q.end.country != "" && q.end.country == s.home.country ||
		q.end.region != "" && q.end.region == s.home.region || q.last != nil && holds(s.text, q.last)
	return ends && holds(s.text, q.words)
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
