package mcp_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/mcp"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

// shop stands for your merchant. Listing its tools calls none of its methods.
type shop struct{ ucpkit.Merchant }

func ExampleTransport() {
	ctx := context.Background()
	srv, err := ucpkit.New(shop{}, ucpkit.Options{
		BaseURL: "https://shop.example/ucp", Store: store.NewMemory(), GuestsOnly: true,
		Transports: []ucp.Transport{mcp.Transport{Path: "/agents", NoSSE: true}},
	})
	if err != nil {
		log.Fatal(err)
	}
	web := httptest.NewServer(srv)

	client := sdk.NewClient(&sdk.Implementation{Name: "agent", Version: "1"}, nil)
	session, err := client.Connect(ctx, &sdk.StreamableClientTransport{Endpoint: web.URL + "/ucp/agents"}, nil)
	if err != nil {
		log.Fatal(err)
	}
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(tool.Name)
	}

	_ = session.Close()
	web.Close()
	_ = srv.Shutdown(ctx)
	// Output:
	// cancel_cart
	// create_cart
	// get_cart
	// lookup_locations
	// search_catalog
	// search_locations
	// update_cart
}
