package signature_test

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"net/http"

	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/ucp"
)

func Example() {
	key, err := signature.GenerateKey()
	if err != nil {
		log.Fatal(err)
	}

	// The sender sets its headers, and then signs.
	const url = "https://shop.example/ucp/carts"
	body := []byte(`{"line_items":[]}`)
	req, _ := http.NewRequest(http.MethodPost, url, bytes.NewReader(body))
	req.Header.Set("Content-Type", "application/json")
	if err := key.SignRequest(req, body); err != nil {
		log.Fatal(err)
	}

	// The receiver knows its own URL, and has the keys from the sender's profile.
	keys := []ucp.JWK{key.Public()}
	fmt.Println(signature.VerifyRequest(req, url, body, keys))

	err = signature.VerifyRequest(req, url, []byte(`{}`), keys)
	if fault, ok := errors.AsType[*ucp.Error](err); ok {
		fmt.Println(fault.HTTPStatus(), fault.Code)
	}
	// Output:
	// <nil>
	// 400 digest_mismatch
}
