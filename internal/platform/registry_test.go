package platform_test

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/internal/guard"
	"github.com/ucpkit/ucpkit/internal/platform"
	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/ucp"
)

const otherURL = "https://other.example/ucp.json"

// offline returns a registry for tests that fetch nothing.
func offline(cfg platform.Config) (*platform.Registry, error) {
	w := new(world)
	w.down.Store(true)
	cfg.Offered, cfg.BaseURL = offered(), must(url.Parse("https://shop.example"))
	cfg.Client = guard.New(guard.Config{Resolve: resolve, Dial: w.dial})
	return platform.New(cfg)
}

func TestFETCH01_PinsAreNeverFetched(t *testing.T) {
	listed := []string{ucp.CapOrder, ucp.CapDiscount, "com.example.unknown"}
	hook := map[string]map[string]any{ucp.CapOrder: {"webhook_url": "https://other.example/hook"}}
	inWorld(t, platform.Config{Pinned: []ucp.Platform{
		{Profile: agentURL, WebhookURL: "https://agent.example/hook"},
		{Profile: otherURL, Capabilities: listed, Config: hook},
		{Profile: "https://private.example/none", Capabilities: []string{}},
	}}, func(w *world) {
		all := []string{pairings, recipes, ucp.CapCart, ucp.CapCheckout, ucp.CapDiscount, ucp.CapOrder}
		assert.Equal(t, all, must(w.identify(agentURL)).Capabilities)
		assert.Equal(t, ucp.Platform{Profile: otherURL, Capabilities: []string{ucp.CapOrder}, Config: hook, WebhookURL: "https://other.example/hook"},
			must(w.identify(otherURL)))
		assert.Equal(t, []string{}, must(w.identify("https://private.example/none")).Capabilities)
		assert.Equal(t, "https://agent.example/hook", must(w.Webhook(w.t.Context(), agentURL)))

		p, signed, err := w.Identify(w.t.Context(), &ucp.Inbound{Profile: "adapter", BuiltIn: true})
		require.NoError(t, err)
		assert.False(t, signed)
		assert.Equal(t, ucp.Platform{Profile: "adapter", Capabilities: all}, p)
		assert.Empty(t, must(w.Webhook(w.t.Context(), "adapter")))
		assert.Zero(t, w.dials.Load())
	})
	assert.Equal(t, []string{ucp.CapOrder, ucp.CapDiscount, "com.example.unknown"}, listed, "the merchant's value is left alone")
}

func TestAPinnedUnsignedCallAllocatesNothing(t *testing.T) {
	key := must(signature.GenerateKey())
	r := must(offline(platform.Config{Pinned: []ucp.Platform{{Profile: agentURL, Keys: []ucp.JWK{key.Public()}}}}))
	defer r.Close()
	in := signedCall(agentURL, key)
	clear(in.HTTP.Header)
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		p, _, err := r.Identify(t.Context(), in)
		must(r.Entitled(must(p, err), "client"))
	}))
}

func TestBadPinsAreNamed(t *testing.T) {
	key := must(signature.GenerateKey()).Public()
	bent := key
	bent.Y = key.X
	for cause, pin := range map[string]ucp.Platform{
		"Profile must be the https URL": {Profile: "http://other.example/p"},
		"listed twice":                  {Profile: agentURL},
		"empty id":                      {Profile: otherURL, ClientIDs: []string{"a", ""}},
		"Keys[1] is unusable":           {Profile: otherURL, Keys: []ucp.JWK{key, bent}},
		"has no kid":                    {Profile: otherURL, Keys: []ucp.JWK{{}}},
		"P-256 or P-384":                {Profile: otherURL, Keys: []ucp.JWK{{KeyID: "k", Type: "RSA"}}},
		"repeats the kid":               {Profile: otherURL, Keys: []ucp.JWK{key, key}},
		"WebhookURL is refused":         {Profile: otherURL, WebhookURL: "https://10.0.0.1/hook"},
	} {
		_, err := offline(platform.Config{Pinned: []ucp.Platform{{Profile: agentURL}, pin}})
		require.ErrorContains(t, err, "Platforms[1] ("+pin.Profile+")")
		require.ErrorContains(t, err, cause)
	}
	_, err := offline(platform.Config{RequireSignatures: true, Pinned: []ucp.Platform{{Profile: agentURL}, {Profile: "https://u:s3cret@a.example"}}})
	require.ErrorContains(t, err, "has no Keys")
	require.ErrorContains(t, err, "Platforms[1]")
	assert.NotContains(t, err.Error(), "s3cret")
}

func TestABadProfileURLSaysWhatToSend(t *testing.T) {
	inWorld(t, platform.Config{}, func(w *world) {
		for _, profile := range []string{"", "agent", "http://agent.example/p", "https://127.0.0.1/p", "https://10.0.0.1/", agentURL + strings.Repeat("/", 3000)} {
			for transport, want := range map[string]string{"rest": `UCP-Agent: profile="https://`, "mcp": `"meta": {"ucp-agent": {"profile"`} {
				_, _, err := w.Identify(w.t.Context(), &ucp.Inbound{Transport: transport, Profile: profile})
				assert.Equal(t, ucp.CodeInvalidProfileURL, codeOf(t, err), profile)
				require.ErrorContains(t, err, want)
			}
		}
		assert.Zero(t, w.dials.Load())
	})
}

func TestFETCH04_ListedOnly(t *testing.T) {
	inWorld(t, platform.Config{ListedOnly: true, Pinned: []ucp.Platform{{Profile: agentURL}}}, func(w *world) {
		assert.Empty(t, w.code(agentURL))
		assert.Equal(t, ucp.CodeProfileNotTrusted, w.code(otherURL))
		assert.Equal(t, ucp.CodeProfileNotTrusted, w.code(agentURL+"?"))
		assert.Equal(t, ucp.CodeProfileNotTrusted, w.code("http://localhost/p"))
		assert.Equal(t, ucp.CodeInvalidProfileURL, w.code("agent"))
		assert.Equal(t, ucp.CodeInvalidProfileURL, w.code(""))
		assert.Empty(t, must(w.Webhook(w.t.Context(), otherURL)))
		assert.Zero(t, w.dials.Load())
	})
}

func TestFETCH07_ClientsAndPlatformsAreBoundBothWays(t *testing.T) {
	const twin, free = "https://agent.example/twin", "https://free.example/p"
	inWorld(t, platform.Config{Pinned: []ucp.Platform{
		{Profile: agentURL, ClientIDs: []string{"agent"}},
		{Profile: twin, ClientIDs: []string{"agent", "twin"}},
		{Profile: free},
	}}, func(w *world) {
		for profile, want := range map[string][4]string{
			agentURL: {"bound", "refused", "refused", "refused"},
			twin:     {"bound", "bound", "refused", "refused"},
			free:     {"refused", "refused", "free", "free"},
			otherURL: {"refused", "refused", "free", "free"},
		} {
			for i, client := range []string{"agent", "twin", "stranger", ""} {
				bound, err := w.Entitled(must(w.identify(profile)), client)
				assert.Equal(t, want[i] == "bound", bound, "%s as %q", profile, client)
				assert.Equal(t, want[i] == "refused", codeOf(t, err) == ucp.CodeProfileNotTrusted, "%s as %q", profile, client)
			}
		}
	})
}

func TestSignaturesOfPins(t *testing.T) {
	key, stranger := must(signature.GenerateKey()), must(signature.GenerateKey())
	inWorld(t, platform.Config{Pinned: []ucp.Platform{{Profile: agentURL, Keys: []ucp.JWK{key.Public()}}, {Profile: otherURL}}}, func(w *world) {
		assert.Empty(t, w.signed(agentURL, key))
		assert.Empty(t, w.code(agentURL))
		assert.Equal(t, ucp.CodeKeyNotFound, w.signed(agentURL, stranger))

		_, signed, err := w.Identify(w.t.Context(), signedCall(otherURL, key))
		require.NoError(t, err)
		assert.False(t, signed, "without keys, a pin's signatures count as absent")

		for _, path := range []string{"/carts", "/%zz"} {
			in := signedCall(agentURL, key)
			in.Path = path
			_, _, err = w.Identify(w.t.Context(), in)
			assert.Equal(t, ucp.CodeSignatureInvalid, codeOf(t, err))
		}
		assert.Zero(t, w.dials.Load())
	})
}

func TestSIG10_RequireSignatures(t *testing.T) {
	key := must(signature.GenerateKey())
	inWorld(t, platform.Config{RequireSignatures: true, Pinned: []ucp.Platform{{Profile: agentURL, Keys: []ucp.JWK{key.Public()}}}}, func(w *world) {
		w.publish(withKeys(profileJSON(), key))
		assert.Equal(t, ucp.CodeSignatureMissing, w.code(agentURL))
		assert.Equal(t, ucp.CodeSignatureMissing, w.code(otherURL))
		_, _, err := w.Identify(w.t.Context(), &ucp.Inbound{BuiltIn: true})
		assert.Equal(t, ucp.CodeSignatureMissing, codeOf(t, err))
		assert.Zero(t, w.dials.Load())
		assert.Empty(t, w.signed(agentURL, key))
		assert.Empty(t, w.signed(otherURL, key))
	})
}

func TestFETCH05_SIG07_AnUnknownKeyRefetchesOncePerOriginPerMinute(t *testing.T) {
	old, next, third := must(signature.GenerateKey()), must(signature.GenerateKey()), must(signature.GenerateKey())
	const sibling = "https://AGENT.example:443/sibling"
	inWorld(t, platform.Config{}, func(w *world) {
		publish := func(keys ...*signature.Key) {
			w.publish(withKeys(profileJSON(), keys...), "Cache-Control", "max-age=3600")
		}
		publish(old)
		assert.Equal(t, ucp.CodeKeyNotFound, w.signed(agentURL, next))
		assert.Empty(t, w.signed(sibling, old))
		assert.EqualValues(t, 2, w.dials.Load(), "a profile just fetched is not fetched again")

		publish(old, next)
		assert.Empty(t, w.signed(agentURL, next))
		assert.Empty(t, w.signed(agentURL, old))
		assert.EqualValues(t, 3, w.dials.Load())

		publish(third)
		time.Sleep(59 * time.Second)
		assert.Equal(t, ucp.CodeKeyNotFound, w.signed(agentURL, third))
		assert.Equal(t, ucp.CodeKeyNotFound, w.signed(sibling, third))
		assert.EqualValues(t, 3, w.dials.Load())

		time.Sleep(time.Second)
		assert.Empty(t, w.signed(agentURL, third))
		assert.Equal(t, ucp.CodeKeyNotFound, w.signed(agentURL, old), "a removed key is revoked")

		w.down.Store(true)
		time.Sleep(time.Minute)
		assert.Equal(t, ucp.CodeKeyNotFound, w.signed(agentURL, old))
		time.Sleep(30 * time.Minute)
		assert.Empty(t, w.signed(agentURL, third), "a failed refetch costs the platform nothing")
		assert.EqualValues(t, 5, w.dials.Load())
	})
}

func TestWHK01_TheWebhookURLFollowsTheProfile(t *testing.T) {
	inWorld(t, platform.Config{}, func(w *world) {
		for _, c := range []struct {
			config, want string
			code         ucp.Code
		}{
			{`{"webhook_url":"https://agent.example/a"}`, "https://agent.example/a", ""},
			{`{"webhook_url":"https://agent.example/b"}`, "https://agent.example/b", ""},
			{`{"webhook_url":""}`, "", ""},
			{`null`, "", ""},
			{`{"webhook_url":"https://10.0.0.1/hook"}`, "", ucp.CodeProfileMalformed},
			{`{"webhook_url":{}}`, "", ucp.CodeProfileMalformed},
		} {
			w.publish(withOrderConfig(c.config))
			time.Sleep(time.Minute)
			got, err := w.Webhook(w.t.Context(), agentURL)
			assert.Equal(t, c.code, codeOf(t, err), c.config)
			assert.Equal(t, c.want, got)
			assert.Equal(t, c.want, must(w.identify(agentURL)).WebhookURL)
		}
		w.down.Store(true)
		_, err := w.Webhook(w.t.Context(), otherURL)
		assert.Equal(t, ucp.CodeProfileUnreachable, codeOf(t, err))
	})
}

func BenchmarkIdentifyPinned(b *testing.B) {
	r := must(offline(platform.Config{Pinned: []ucp.Platform{{Profile: agentURL}}}))
	defer r.Close()
	in := &ucp.Inbound{Profile: agentURL}
	for b.Loop() {
		_, _, _ = r.Identify(b.Context(), in)
	}
}
