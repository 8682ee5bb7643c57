package goods

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// data describes its own format, in its first lines.
//
//go:embed goods.txt
var data string

const usualStock = 500

var (
	variantSyntax = regexp.MustCompile(`^([^@=]+)(?:@(\w+))?=(\d{1,6})(?:#(\d{1,6}))?(?:,(\d{1,6})(?:#(\d{1,6}))?)?$`)
	contentSyntax = regexp.MustCompile(`^(\d{1,3}(?:\.\d\d?)?) (oz|fl oz|lb|ct)\b`)
	notInIDs      = regexp.MustCompile(`[^a-z0-9_]`)
)

func parse(text string) ([]*Product, error) {
	var products []*Product
	var category Category
	for i, line := range strings.Split(text, "\n") {
		switch line = strings.TrimSpace(line); {
		case line == "" || line[0] == '#':
		case line[0] == '[':
			category.Department, category.Aisle, _ = strings.Cut(strings.Trim(line, "[]"), " > ")
		default:
			p, err := parseProduct(line)
			if err != nil {
				return nil, fmt.Errorf("goods.txt:%d: %w", i+1, err)
			}
			p.Category = category
			products = append(products, p)
		}
	}
	return products, nil
}

func parseProduct(line string) (*Product, error) {
	field := split(line, "|")
	if len(field) != 7 {
		return nil, errors.New("a product needs seven fields")
	}
	p := &Product{ID: "prod_" + field[0], Description: field[2], Keywords: field[5]}
	p.Brand, p.Name = cutLabel(field[1])
	if _, err := fmt.Sscanf(field[3], "%s %x", &p.Shape, &p.Color); err != nil {
		return nil, fmt.Errorf("the picture: %w", err)
	}
	if _, err := fmt.Sscanf(cmp.Or(field[4], "0/0"), "%f/%d", &p.Rating, &p.Reviews); err != nil {
		return nil, fmt.Errorf("the rating: %w", err)
	}
	options, variants := cutLabel(field[6])
	p.Options = split(cmp.Or(options, "Size"), "/")
	for _, text := range split(variants, ";") {
		m := variantSyntax.FindStringSubmatch(text)
		if m == nil || len(split(m[1], "/")) != len(p.Options) {
			return nil, fmt.Errorf("the variant %q needs a value for each option, and a price", text)
		}
		p.Variants = append(p.Variants, newVariant(field[0], m))
	}
	return p, nil
}

// newVariant makes a variant of a product from the groups of variantSyntax.
func newVariant(product string, m []string) Variant {
	label := m[1]
	suffix := notInIDs.ReplaceAllString(strings.ToLower(strings.ReplaceAll(label, "/", "_")), "")
	v := Variant{ID: "var_" + product + "_" + cmp.Or(m[2], suffix), Choices: split(label, "/"), ByWeight: label == "by weight"}
	stock := int64(usualStock)
	if v.ByWeight {
		stock *= 100
	}
	v.Offers[LincolnPark] = Offer{number(m[3], 0), number(m[4], stock)}
	v.Offers[Lakeview] = Offer{number(m[5], v.Offers[LincolnPark].Price), number(m[6], v.Offers[LincolnPark].Stock)}
	if c := contentSyntax.FindStringSubmatch(v.Choices[len(v.Choices)-1]); c != nil {
		amount, _ := strconv.ParseFloat(c[1], 64) // The syntax admits only numbers.
		v.Content = Content{int64(math.Round(amount * 100)), c[2]}
		if v.Content.Unit == "lb" {
			v.Content = Content{v.Content.Hundredths * 16, "oz"}
		}
	}
	return v
}

func number(digits string, absent int64) int64 {
	if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return n
	}
	return absent
}

func split(text, separator string) []string {
	parts := strings.Split(text, separator)
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	return parts
}

// cutLabel cuts "label: rest", where the label is optional.
func cutLabel(text string) (label, rest string) {
	if label, rest, ok := strings.Cut(text, ": "); ok {
		return label, rest
	}
	return "", text
}
