package location_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/ucp"
)

func TestStoreForAWideAreaAndNamesWithoutUmlauts(t *testing.T) {
	at := func(id, region, country string) location.Location {
		return location.Location{ID: id, Name: id, Address: ucp.PostalAddress{AddressRegion: region, AddressCountry: country}}
	}
	d, err := location.NewDirectory(location.DirectoryConfig{Stores: []location.Store{
		{Location: at("München", "", "DE"), PostalCodes: []string{"80*"}},
		{Location: at("Chicago", "IL", "US"), PostalCodes: []string{"60614"}},
		{Location: at("Austin", "TX", "US"), Regions: []string{"TX"}},
	}})
	require.NoError(t, err)
	for area, want := range map[[2]string]string{
		{"", ""}: "München", {"", "US"}: "Chicago", {"Illinois", "US"}: "Chicago", {"TX", ""}: "Austin", {"NY", "US"}: "", {"", "FR"}: "",
	} {
		found, err := d.StoreFor(ucp.Hint{Address: ucp.PostalAddress{AddressRegion: area[0], AddressCountry: area[1]}})
		assert.Equal(t, want, found.ID, area)
		assert.Equal(t, want == "", ucp.AsRefusal(err) != nil, area)
	}
	for _, query := range []string{"münchen", "Munchen", "Muenchen"} {
		res, err := d.SearchLocations(t.Context(), &location.SearchRequest{Query: query})
		require.NoError(t, err)
		assert.Len(t, res.Locations, 1, query)
	}
}

func TestStoreForSaysWhatItLacksToJudgeAPlace(t *testing.T) {
	chicago := location.Location{ID: "a", Name: "A", Geo: &ucp.Geo{Latitude: 41.9, Longitude: -87.6}}
	byCode := ucp.Hint{Kind: ucp.HintPostalCode, PostalCode: "60614"}
	inOhio, afar := byCode, byCode
	inOhio.Address.AddressRegion, afar.Geo = "OH", &ucp.Geo{Latitude: 10}
	for _, c := range []struct {
		store location.Store
		hint  ucp.Hint
		want  string
	}{
		{location.Store{Location: chicago, Regions: []string{"IL"}}, byCode, "address_region"},
		{location.Store{Location: chicago, Regions: []string{"IL"}}, inOhio, "not served"},
		{location.Store{Location: chicago, Radius: 9000}, byCode, "coordinates"},
		{location.Store{Location: chicago, Radius: 9000}, afar, "not served"},
		{location.Store{Location: chicago, PostalCodes: []string{"60603"}}, byCode, "not served"},
	} {
		_, err := directory(t, c.store).StoreFor(c.hint)
		require.ErrorIs(t, err, ucp.ErrUndeliverable)
		assert.Contains(t, ucp.AsRefusal(err).Messages[0].Content, c.want)
	}
}

func TestAQueryMayEndInATownARegionOrACountry(t *testing.T) {
	var stores []location.Store
	for _, at := range [][3]string{
		{"Holland", "MI", "US"}, {"Parkway in Chicago", "IL", "US"}, {"Utrecht", "", "NL"}, {"Portland", "ME", "US"}, {"Portland", "OR", "US"}, {"London", "ON", "CA"}, {"London", "", "GB"},
	} {
		stores = append(stores, location.Store{Location: location.Location{
			ID: at[0] + at[1], Name: "Acme", Address: ucp.PostalAddress{AddressLocality: at[0], AddressRegion: at[1], AddressCountry: at[2]},
		}})
	}
	d := directory(t, stores...)
	for query, want := range map[string][]string{
		"Acme, Holland": {"HollandMI", "Utrecht"}, "Acme, Netherlands": {"Utrecht"}, "Portland, ME": {"PortlandME"}, "Portland, OR": {"PortlandOR"},
		"Chicago, IL": {"Parkway in ChicagoIL"}, "Chicago, Israel": nil, "Chicago, India": nil, "Chicago, PA": nil,
		"London, ON": {"LondonON"}, "London, England": {"London"}, "Portland, near me": {"PortlandME", "PortlandOR"},
	} {
		res, err := d.SearchLocations(t.Context(), &location.SearchRequest{Query: query})
		require.NoError(t, err)
		var got []string
		for _, l := range res.Locations {
			got = append(got, l.ID)
		}
		assert.ElementsMatch(t, want, got, query)
	}
}
