package location_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/ucp"
)

func ExampleNewDirectory() {
	stores, err := location.NewDirectory(location.DirectoryConfig{
		Stores: []location.Store{
			{Location: location.Location{ID: "clark", Name: "Lincoln Park"}, PostalCodes: []string{"60614", "60603"}},
			{Location: location.Location{ID: "halsted", Name: "Lakeview"}, PostalCodes: []string{"606*"}, PickupOnly: true},
		},
		Saved: func(context.Context, string) (location.Saved, error) {
			return location.Saved{StoreIDs: []string{"halsted"}}, nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}

	res, err := stores.SearchLocations(ucp.AsShopper(context.Background(), "shopper-1"), &location.SearchRequest{
		Serves: &location.Serves{Address: &ucp.Locality{PostalCode: "60614-1234"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, l := range res.Locations {
		fmt.Println("serves 60614:", l.Name)
	}

	from, _ := stores.StoreFor(ucp.Hint{Kind: ucp.HintPostalCode, PostalCode: "60614"})
	fmt.Println("delivers there:", from.Name)
	_, err = stores.StoreFor(ucp.Hint{Kind: ucp.HintPostalCode, PostalCode: "10001"})
	fmt.Println("10001:", err)
	// Output:
	// serves 60614: Lakeview
	// serves 60614: Lincoln Park
	// delivers there: Lincoln Park
	// 10001: address undeliverable
}
