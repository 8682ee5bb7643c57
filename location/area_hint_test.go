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
