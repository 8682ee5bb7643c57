package ucpkit_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestTheREADMEsCodeIsTheMinimalExamples(t *testing.T) {
	source, unindent := read(t, "examples/minimal/main.go"), strings.NewReplacer("\t", "")
	assert.Less(t, strings.Count(source, "\n"), 120)
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(read(t, "README.md"), -1)
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		for paragraph := range strings.SplitSeq(block[1], "\n\n") {
			assert.Contains(t, unindent.Replace(source), unindent.Replace(paragraph))
		}
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages, err := filepath.Glob("docs/*.md")
	require.NoError(t, err)
	for _, page := range append(pages, "README.md", "CONTRIBUTING.md") {
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+)(?:#([\w-]+))?\)`).FindAllStringSubmatch(read(t, page), -1) {
			target := filepath.Join(filepath.Dir(page), link[1])
			_, err := os.Stat(target)
			if assert.NoError(t, err, page) && link[2] != "" {
				assert.Regexp(t, `(?mi)^#+ `+strings.ReplaceAll(link[2], "-", "[ ,-]+")+`$`, read(t, target), "%s links to %s", page, link[0])
			}
		}
	}
}
