package goods

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// pad appends other brands' versions of the products until there are n. The result is the same
// on every run, so that replicas agree.
func pad(products []*Product, n int) []*Product {
	places := strings.Fields("Alder Birch Cedar Dune Elm Fox Granite Heron Iron Juniper Larch Meadow Oak Pine Quarry River Stone Thistle Willow Yarrow")
	features := strings.Fields("Bay Bend Bluff Brook Cove Creek Crest Falls Glen Grove Haven Hollow Knoll Mill Point Run Springs Trail Vale Wood")
	styles := strings.Fields("Artisan Choice Classic Everyday Family Farmhouse Heritage Homestyle Market Premium Reserve Select Signature Simple Value")
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(words []string) string { return words[random.IntN(len(words))] }

	originals := len(products)
	for i := originals; i < n; i++ {
		p, suffix := *products[i%originals], "_g"+strconv.Itoa(i)
		p.ID, p.Brand, p.Name = p.ID+suffix, pick(places)+" "+pick(features), pick(styles)+" "+p.Name
		p.Rating, p.Reviews = float64(30+random.IntN(21))/10, max(0, random.IntN(400)-200)
		p.Variants = slices.Clone(p.Variants)
		percent := 80 + random.Int64N(60)
		for j := range p.Variants {
			v := &p.Variants[j]
			v.ID += suffix
			for shelf := range v.Offers {
				v.Offers[shelf].Price = v.Offers[shelf].Price*percent/1000*10 + 9
			}
		}
		products = append(products, &p)
	}
	return products
}
