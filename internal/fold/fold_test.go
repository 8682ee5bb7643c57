package fold_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/ucpkit/ucpkit/internal/fold"
)

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"":                        "",
		" -- ":                    "",
		"Crème-Fraîche, 8 oz":     "creme fraiche 8 oz",
		"Cre\u0300me":             "creme",
		"Joe's Joe’s Joe´s":       "joes joes joes",
		"STRAẞE Straße":           "strasse strasse",
		"Œufs, Łódź, Smørrebrød":  "oeufs lodz smorrebrod",
		"İSTANBUL ıspanak":        "istanbul ispanak",
		"ΟΔΌΣ οδός":               "οδοσ οδοσ",
		"ＭＩＬＫ\u00a0２":             "milk 2",
		"東京store":                 "東 京 store",
		"दूध":                     "दूध",
		"bad\xffbyte":             "bad byte",
		"Cheerios™ Häagen-Dazs® ": "cheerios haagen dazs",
	} {
		assert.Equal(t, want, fold.Text(text), "%q", text)
	}
	assert.Equal(t, []string{"green", "tea"}, fold.Words(" Green\tTEA! "))
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{"", "Crème-Fraîche", "東京 ß", "\xff'\u0301"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		folded := fold.Text(text)
		assert.True(t, utf8.ValidString(folded))
		assert.Equal(t, strings.Join(fold.Words(text), " "), folded)
	})
}
