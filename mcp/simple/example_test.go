package simple_test

import (
	"fmt"
	"log"
	"net/url"

	"github.com/ucpkit/ucpkit/mcp/simple"
	"github.com/ucpkit/ucpkit/ucp"
)

// Put the transport in ucpkit.Options.Transports. The server then attaches it, as this does.
func ExampleTransport() {
	binding, err := simple.Transport{Prefix: "/assistant"}.Attach(&ucp.Host{BaseURL: &url.URL{Scheme: "https", Host: "shop.example"}})
	if err != nil {
		log.Fatal(err)
	}
	for _, route := range binding.Routes {
		fmt.Println(route.Path)
	}
	// Output:
	// /assistant/mcp
	// /assistant/sse
	// /assistant/tools.json
}
