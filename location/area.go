package location

import (
	"strings"
	"sync"

	"golang.org/x/text/language"
	"golang.org/x/text/language/display"

	"github.com/ucpkit/ucpkit/internal/fold"
)

// area is a country and a region in the form in which they compare. Either may be empty.
type area struct {
	country string // ISO 3166-1 alpha-2
	region  string // a code where the name is known, and folded
}

// parseArea reads a country and a region as people write them: "US", "usa" or "United States",
// and "IL", "US-IL" or "Illinois". It reports false for a country that it does not know.
func parseArea(country, region string) (a area, known bool) {
	if strings.TrimSpace(country) != "" {
		if a.country = parseCountry(country); a.country == "" {
			return a, false
		}
	}
	if prefix, code, ok := strings.Cut(strings.TrimSpace(region), "-"); ok && len(prefix) == 2 && len(code) <= 3 {
		if in := parseCountry(prefix); in != "" && (a.country == "" || a.country == in) {
			a.country, region = in, code
		}
	}
	a.region = squeeze(region)
	if named, ok := regionsByName()[a.region]; ok && (a.country == "" || a.country == named.country) {
		a = named
	}
	return a, true
}

func squeeze(name string) string { return strings.ReplaceAll(fold.Text(name), " ", "") }

func parseCountry(text string) string {
	if code, ok := countries()[text]; ok {
		return code
	}
	return countries()[squeeze(text)]
}

// countries maps the codes of countries, and their squeezed names, to their two-letter codes.
var countries = sync.OnceValue(func() map[string]string {
	codes := map[string]string{}
	namers := []display.Namer{
		display.Dutch.Regions(), display.Italian.Regions(), display.Portuguese.Regions(), display.German.Regions(),
		display.Spanish.Regions(), display.French.Regions(), display.English.Regions(),
	}
	for i := range 26 * 26 {
		code := string([]byte{byte('A' + i/26), byte('A' + i%26)})
		r, err := language.ParseRegion(code)
		if err != nil || !r.IsCountry() || r.Canonicalize() != r || r.ISO3() == "ZZZ" {
			continue
		}
		codes[code], codes[squeeze(code)], codes[squeeze(r.ISO3())] = code, code, code
		for _, namer := range namers {
			name := namer.Name(r)
			codes[squeeze(name)], codes[squeeze(strings.ReplaceAll(name, "&", "and"))] = code, code
		}
	}
	delete(codes, "")
	for code, names := range map[string]string{
		"US": "unitedstatesofamerica theunitedstates america eeuu",
		"GB": "uk greatbritain britain england scotland wales northernireland",
		"NL": "thenetherlands holland", "CZ": "czechrepublic", "TR": "turkiye", "KR": "korea", "AE": "uae", "HK": "hongkong",
	} {
		for name := range strings.FieldsSeq(names) {
			codes[name] = code
		}
	}
	return codes
})

// regionNames covers the countries where addresses give a state by either its code or its name.
var regionNames = map[string]string{
	"US": "AL Alabama,AK Alaska,AZ Arizona,AR Arkansas,CA California,CO Colorado,CT Connecticut,DE Delaware," +
		"DC District of Columbia,DC Washington DC,FL Florida,GA Georgia,HI Hawaii,ID Idaho,IL Illinois,IN Indiana," +
		"IA Iowa,KS Kansas,KY Kentucky,LA Louisiana,ME Maine,MD Maryland,MA Massachusetts,MI Michigan,MN Minnesota," +
		"MS Mississippi,MO Missouri,MT Montana,NE Nebraska,NV Nevada,NH New Hampshire,NJ New Jersey,NM New Mexico," +
		"NY New York,NC North Carolina,ND North Dakota,OH Ohio,OK Oklahoma,OR Oregon,PA Pennsylvania,PR Puerto Rico," +
		"RI Rhode Island,SC South Carolina,SD South Dakota,TN Tennessee,TX Texas,UT Utah,VT Vermont,VA Virginia," +
		"WA Washington,WV West Virginia,WI Wisconsin,WY Wyoming",
	"CA": "AB Alberta,BC British Columbia,BC Colombie-Britannique,MB Manitoba,NB New Brunswick,NB Nouveau-Brunswick," +
		"NL Newfoundland and Labrador,NL Newfoundland,NS Nova Scotia,NS Nouvelle-Écosse,NT Northwest Territories," +
		"NU Nunavut,ON Ontario,PE Prince Edward Island,QC Québec,SK Saskatchewan,YT Yukon",
	"AU": "ACT Australian Capital Territory,NSW New South Wales,NT Northern Territory,QLD Queensland," +
		"SA South Australia,TAS Tasmania,VIC Victoria,WA Western Australia",
}

func eachRegion(visit func(a area, name string)) {
	for country, list := range regionNames {
		for entry := range strings.SplitSeq(list, ",") {
			code, name, _ := strings.Cut(entry, " ")
			visit(area{country, squeeze(code)}, name)
		}
	}
}

var regionsByName = sync.OnceValue(func() map[string]area {
	areas := map[string]area{}
	eachRegion(func(a area, name string) { areas[squeeze(name)] = a })
	return areas
})

// namesByRegion holds what a query may call a region.
var namesByRegion = sync.OnceValue(func() map[area]string {
	names := map[area]string{}
	eachRegion(func(a area, name string) { names[a] += " " + name })
	return names
})
