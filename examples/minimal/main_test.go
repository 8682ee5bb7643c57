package main

import (
	"context"
	"net/http"
	"testing"

	"github.com/ucpkit/ucpkit/ucptest"
)

func TestTheGroceryJourney(t *testing.T) {
	mux := http.NewServeMux()
	defer mount(mux, "https://shop.example").Shutdown(context.Background()) //nolint:errcheck // Nothing is in flight.

	if err := ucptest.Check(t.Context(), mux, ucptest.Config{Token: "demo", Queries: []string{"butter", "garlic"}, PostalCode: "60614"}); err != nil {
		t.Error(err)
	}
}
