// Package search ranks products for a shopper's words, from an inverted index in memory.
package search

import (
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
)

// Document is the text of one product.
type Document struct {
	// Name ends in what the product is: "Garlic Bread" is bread.
	Name string
	// Keywords are other words for what it is.
	Keywords                     string
	Brand, Category, Description string
	Options                      []string
}

// What a word is worth, by the best field that it is in.
const (
	weightKind        = 100 // the last word of the name, or a keyword
	weightName        = 60
	weightCategory    = 45
	weightBrand       = 40
	weightOption      = 35
	weightDescription = 15
	// weightBrevity is shared among the words of a name, so that "Garlic" beats "Black Garlic".
	weightBrevity = 16
)

// Index finds documents by number. It is safe for concurrent use.
type Index struct {
	size     int
	postings map[string][]posting
	words    []string // sorted
	scratch  sync.Pool
}

type posting struct{ doc, weight int32 }

// tally is one document's score during a search, and what the latest word added to it.
type tally struct{ score, word, gain int32 }

// scratch is the memory of one search. Allocating it anew would keep the collector running.
type scratch struct {
	tallies []tally
	ranked  []int32
}

// New indexes the documents numbered from 0 to size-1.
func New(size int, document func(int) Document) *Index {
	x := &Index{size: size, postings: map[string][]posting{}}
	x.scratch.New = func() any { return &scratch{make([]tally, size), make([]int32, size)} }
	known := map[string][]string{} // Most fields repeat from one document to the next.
	words := func(text string) []string {
		if _, ok := known[text]; !ok {
			known[text] = Words(text)
		}
		return known[text]
	}
	for i := range size {
		d := document(i)
		if name := words(d.Name); len(name) > 0 {
			brevity := weightBrevity / len(name)
			x.add(i, weightKind+brevity, name[len(name)-1:])
			x.add(i, weightName+brevity, name)
		}
		x.add(i, weightKind, words(d.Keywords))
		x.add(i, weightCategory, words(d.Category))
		x.add(i, weightBrand, words(d.Brand))
		for _, option := range d.Options {
			x.add(i, weightOption, words(option))
		}
		x.add(i, weightDescription, words(d.Description))
	}
	x.words = slices.Sorted(maps.Keys(x.postings))
	return x
}

func (x *Index) add(doc, weight int, words []string) {
	for _, word := range words {
		list := x.postings[word]
		if last := len(list) - 1; last >= 0 && list[last].doc == int32(doc) {
			list[last].weight = max(list[last].weight, int32(weight))
		} else {
			x.postings[word] = append(list, posting{int32(doc), int32(weight)})
		}
	}
}

// Search returns the documents that match query and that keep accepts, best first. Equal matches
// come in order of number. A blank query matches every document. Call done once, when you have
// finished with the list.
func (x *Index) Search(query string, keep func(doc int) bool) (ranked []int32, done func()) {
	memory := x.scratch.Get().(*scratch)
	tallies := memory.tallies
	clear(tallies)

	var best, least int32
	if strings.TrimSpace(query) != "" {
		best = x.score(tallies, query)
		least = best/4 + 1 // What matches far worse than the best is noise.
	}
	// Scores are small integers, so counting them gives each document its rank without a sort.
	next := make([]int, best+1)
	for doc := range tallies {
		if t := &tallies[doc]; t.score >= least && keep(doc) {
			next[t.score]++
		} else {
			t.score = -1
		}
	}
	total := 0
	for score := best; score >= 0; score-- {
		next[score], total = total, total+next[score]
	}
	ranked = memory.ranked[:total]
	for doc := range tallies {
		if score := tallies[doc].score; score >= 0 {
			ranked[next[score]] = int32(doc)
			next[score]++
		}
	}
	return ranked, func() { x.scratch.Put(memory) }
}

// score fills in the tallies, and returns the best score. Qualifiers only reorder what the other
// words find, unless there are no others.
func (x *Index) score(tallies []tally, query string) (best int32) {
	var nouns, extras []string
	for _, word := range Words(query) {
		switch {
		case slices.Contains(nouns, word) || slices.Contains(extras, word):
		case isQualifier(word):
			extras = append(extras, word)
		default:
			nouns = append(nouns, word)
		}
	}
	if len(nouns) == 0 {
		nouns, extras = extras, nil
	}
	for i, word := range slices.Concat(nouns, extras) {
		extra := i >= len(nouns)
		lists := x.lookUp(word)
		rarity := x.rarity(lists)
		if extra {
			rarity /= 3
		} else if i == len(nouns)-1 {
			rarity += rarity / 2 // A query too ends in what is wanted: "olive oil" is oil.
		}
		for _, list := range lists {
			best = max(best, credit(tallies, list, int32(i+1), rarity, extra))
		}
	}
	return best
}

// credit adds one word's worth to each document on a list, once however many of the word's
// lists a document is on, and returns the best score among them.
func credit(tallies []tally, list []posting, word, rarity int32, onlyFound bool) (best int32) {
	for _, p := range list {
		t := &tallies[p.doc]
		if onlyFound && t.score == 0 {
			continue
		}
		if t.word != word {
			t.word, t.gain = word, 0
		}
		if gain := p.weight * rarity / 16; gain > t.gain {
			t.score, t.gain = t.score+gain-t.gain, gain
		}
		best = max(best, t.score)
	}
	return best
}

// rarity weighs a word by how few documents have it, in sixteenths.
func (x *Index) rarity(lists [][]posting) int32 {
	found := 1
	for _, list := range lists {
		found += len(list)
	}
	return int32(16 * math.Log(2+float64(x.size)/float64(found)))
}

// lookUp returns the postings of a word. For an unknown one it returns those of the words that
// start with it or, failing that, that it may be a typo for.
func (x *Index) lookUp(word string) (lists [][]posting) {
	if list, ok := x.postings[word]; ok {
		return [][]posting{list}
	}
	if len(word) < 3 || isQualifier(word) {
		return nil
	}
	for _, w := range x.startingWith(word) {
		lists = append(lists, x.postings[w])
	}
	if lists != nil {
		return lists
	}
	for _, w := range x.startingWith(word[:1]) {
		if isTypo(word, w) {
			lists = append(lists, x.postings[w])
		}
	}
	return lists
}

func (x *Index) startingWith(prefix string) []string {
	from, _ := slices.BinarySearch(x.words, prefix)
	to, _ := slices.BinarySearch(x.words, prefix+"\xff")
	return x.words[from:to]
}
