package platform_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/internal/platform"
	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/ucp"
)

func slowly(delay time.Duration, h http.HandlerFunc) http.HandlerFunc {
	return func(rw http.ResponseWriter, r *http.Request) {
		time.Sleep(delay)
		h(rw, r)
	}
}

func TestOneFetchServesManyCallersAndOutlivesTheFirst(t *testing.T) {
	inWorld(t, platform.Config{}, func(w *world) {
		w.serve(slowly(3*time.Second, document(profileJSON(ucp.CapCart))))
		var callers sync.WaitGroup
		callers.Go(func() {
			ctx, cancel := context.WithTimeout(w.t.Context(), time.Second)
			defer cancel()
			_, _, err := w.Identify(ctx, &ucp.Inbound{Profile: agentURL})
			assert.ErrorIs(t, err, context.DeadlineExceeded)
		})
		synctest.Wait()
		for range 200 {
			callers.Go(func() {
				p, _ := w.identify(agentURL)
				assert.Equal(t, []string{ucp.CapCart}, p.Capabilities)
			})
		}
		callers.Wait()
		assert.EqualValues(t, 1, w.dials.Load())
	})
}

func TestAllCallersWithANewKeyShareTheRefetch(t *testing.T) {
	key := must(signature.GenerateKey())
	inWorld(t, platform.Config{}, func(w *world) {
		require.Empty(t, w.code(agentURL))
		w.serve(slowly(3*time.Second, document(withKeys(profileJSON(), key))))
		var callers sync.WaitGroup
		for range 20 {
			callers.Go(func() { assert.Empty(t, w.signed(agentURL, key)) })
		}
		callers.Wait()
		assert.EqualValues(t, 2, w.dials.Load())
	})
}

func TestFETCH03_AProfileIsCachedAsItsOriginSays(t *testing.T) {
	for header, ttl := range map[string]time.Duration{"no-store": time.Minute, "public, max-age=600": 10 * time.Minute} {
		inWorld(t, platform.Config{}, func(w *world) {
			w.publish(profileJSON(ucp.CapCart), "Cache-Control", header)
			require.Empty(t, w.code(agentURL))
			w.publish(profileJSON(ucp.CapOrder))
			time.Sleep(ttl - time.Second)
			assert.Equal(t, []string{ucp.CapCart}, must(w.identify(agentURL)).Capabilities)
			time.Sleep(time.Second)
			assert.Equal(t, []string{ucp.CapOrder}, must(w.identify(agentURL)).Capabilities)
			assert.EqualValues(t, 2, w.dials.Load())
		})
	}
}

func TestAnUnchangedProfileIsRevalidated(t *testing.T) {
	inWorld(t, platform.Config{}, func(w *world) {
		w.publish(profileJSON(ucp.CapCart), "ETag", `"1"`, "Cache-Control", "max-age=600")
		require.Empty(t, w.code(agentURL))
		w.serve(func(rw http.ResponseWriter, r *http.Request) {
			assert.Equal(t, `"1"`, r.Header.Get("If-None-Match"))
			rw.WriteHeader(http.StatusNotModified)
		})
		for range 20 {
			time.Sleep(time.Minute)
			assert.Equal(t, []string{ucp.CapCart}, must(w.identify(agentURL)).Capabilities)
		}
		assert.EqualValues(t, 3, w.dials.Load())
		assert.Empty(t, w.log.String())
	})
}

func TestFailuresTellTheCallerNothingOfTheOrigin(t *testing.T) {
	inWorld(t, platform.Config{}, func(w *world) {
		contents := map[string]bool{}
		fails := func(profile string) {
			_, err := w.identify(profile)
			fault := faultOf(t, err)
			assert.Equal(t, ucp.CodeProfileUnreachable, fault.Code, profile)
			contents[fault.Content] = true
			fault.Content = "the pipeline may change its error"
			_, err = w.identify(profile)
			contents[faultOf(t, err).Content] = true
		}
		for i, h := range []http.HandlerFunc{status(301), status(304), status(403), status(404), status(500), silence} {
			w.serve(h)
			fails(fmt.Sprintf("%s/%d?token=s3cret", agentURL, i))
		}
		fails("https://not.in.certificate.test/")
		w.down.Store(true)
		fails("https://agent.example:22/")
		assert.Len(t, contents, 1)
		assert.EqualValues(t, 8, w.dials.Load(), "no redirect is followed, and no failure repeated at once")
		assert.Contains(t, w.log.String(), "status 403")
		assert.NotContains(t, w.log.String(), "s3cret")
		assert.NotContains(t, w.log.String(), "internal-detail")

		_, private := w.identify("https://private.example/")
		_, unknown := w.identify("https://unknown.example/")
		assert.Equal(t, ucp.CodeInvalidProfileURL, codeOf(t, private))
		assert.Equal(t, private, unknown)
		assert.EqualValues(t, 8, w.dials.Load())
	})
}

func TestFETCH03_TheBodyIsCapped(t *testing.T) {
	inWorld(t, platform.Config{}, func(w *world) {
		w.publish(profileJSON() + strings.Repeat(" ", 200<<10))
		assert.Empty(t, w.code(agentURL))
		w.serve(func(rw http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = rw.Write(make([]byte, 4096))
			}
		})
		_, err := w.identify(otherURL)
		require.ErrorContains(t, err, "profile_malformed: The platform's profile is larger than 256 KiB")
	})
}

func TestACompressedProfileIsReadUpToTheSameCap(t *testing.T) {
	inWorld(t, platform.Config{}, func(w *world) {
		publish := func(padding int) {
			var packed bytes.Buffer
			z := gzip.NewWriter(&packed)
			must(z.Write([]byte(profileJSON() + strings.Repeat(" ", padding))))
			require.NoError(t, z.Close())
			w.publish(packed.String(), "Content-Encoding", "gzip")
		}
		publish(0)
		assert.Empty(t, w.code(agentURL))
		publish(1 << 20)
		assert.Equal(t, ucp.CodeProfileMalformed, w.code(otherURL))
	})
}

func TestFETCH04_FailuresBackOff(t *testing.T) {
	inWorld(t, platform.Config{}, func(w *world) {
		w.down.Store(true)
		for i, seconds := range []time.Duration{2, 4, 8, 16, 32, 64, 128, 256, 300, 300} {
			_, err := w.identify(agentURL)
			assert.Equal(t, seconds*time.Second, faultOf(t, err).RetryAfter)
			time.Sleep((seconds - 1) * time.Second)
			assert.Equal(t, ucp.CodeProfileUnreachable, w.code(agentURL))
			assert.EqualValues(t, i+1, w.dials.Load())
			time.Sleep(time.Second)
		}
		w.down.Store(false)
		assert.Empty(t, w.code(agentURL))
	})
}

func TestAPlatformsOutageIsNotTheMerchants(t *testing.T) {
	for name, outage := range map[string]http.HandlerFunc{"503": status(503), "a maintenance page": document("<html>"), "silence": silence} {
		inWorld(t, platform.Config{}, func(w *world) {
			require.Empty(t, w.code(agentURL))
			w.serve(outage)
			for range 360 {
				time.Sleep(10 * time.Second)
				start := time.Now()
				require.Empty(t, w.code(agentURL), name)
				require.LessOrEqual(t, time.Since(start), time.Second)
			}
			assert.Less(t, w.dials.Load(), int64(25))

			time.Sleep(22 * time.Hour)
			assert.Empty(t, w.code(agentURL), name)
			time.Sleep(2 * time.Hour)
			assert.NotEmpty(t, w.code(agentURL), "%s: its keys are not trusted for ever", name)
			assert.Contains(t, w.log.String(), "level=WARN")
		})
	}
}

func TestAWithdrawnProfileIsDroppedAtOnce(t *testing.T) {
	for want, h := range map[ucp.Code]http.HandlerFunc{
		ucp.CodeProfileUnreachable: status(http.StatusGone),
		ucp.CodeVersionUnsupported: document(`{"ucp":{"version":"2030-01-01"}}`),
	} {
		inWorld(t, platform.Config{}, func(w *world) {
			require.Empty(t, w.code(agentURL))
			w.serve(h)
			time.Sleep(time.Minute)
			assert.Equal(t, want, w.code(agentURL))
		})
	}
}

func TestCloseEndsFetches(t *testing.T) {
	inWorld(t, platform.Config{}, func(w *world) {
		require.Empty(t, w.code(agentURL))
		w.serve(silence)
		start := time.Now()
		time.AfterFunc(time.Second, w.Close)
		assert.Equal(t, ucp.CodeProfileUnreachable, w.code(otherURL))
		assert.Equal(t, time.Second, time.Since(start))

		time.Sleep(time.Hour)
		assert.Equal(t, ucp.CodeUnavailable, w.code(otherURL))
		assert.Empty(t, w.code(agentURL))
		assert.EqualValues(t, 2, w.dials.Load())
	})
}

func TestFETCH04_OneOriginCannotSpendTheRation(t *testing.T) {
	inWorld(t, platform.Config{}, func(w *world) {
		for i := range 1000 {
			_, _ = w.identify(fmt.Sprint("https://flood.example/", i))
		}
		assert.EqualValues(t, 50, w.dials.Load())
		_, err := w.identify("https://flood.example/more")
		assert.Equal(t, ucp.CodeUnavailable, codeOf(t, err))
		assert.Equal(t, time.Second, faultOf(t, err).RetryAfter)
		assert.Empty(t, w.code(agentURL))
		_, err = w.Webhook(w.t.Context(), "https://flood.example/more")
		require.NoError(t, err, "the merchant's own deliveries are not rationed")
	})
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestFETCH04_AFloodOfProfilesIsBoundedAndHarmsNoPlatformInUse(t *testing.T) {
	for name, c := range map[string]struct {
		flood         http.HandlerFunc
		urls, seconds int
		maxHeap       int64
	}{
		"small profiles": {document(profileJSON(ucp.CapCart)), 100_000, 250, 8 << 20},
		"heavy profiles": {document(`{"keys":[{"kid":"` + strings.Repeat("k", 200<<10) + `"}],` + profileJSON()[1:]), 5000, 25, 40 << 20},
		"failures":       {status(http.StatusNotFound), 5000, 125, 8 << 20},
	} {
		inWorld(t, platform.Config{}, func(w *world) {
			publish := func(profile string) {
				w.serve(func(rw http.ResponseWriter, r *http.Request) {
					if r.Host == "agent.example" {
						document(profile)(rw, r)
					} else {
						c.flood(rw, r)
					}
				})
			}
			publish(profileJSON(ucp.CapCart))
			require.Empty(t, w.code(agentURL))
			before := liveHeap()

			for i := range c.urls {
				time.Sleep(time.Duration(c.seconds) * time.Second / time.Duration(c.urls))
				_, _ = w.identify(fmt.Sprintf("https://h%d.example/p", i))
			}
			fetches := w.dials.Load()
			assert.InDelta(t, 100+10*c.seconds, fetches, 2, name)
			// The ration is spent, and the platform has not called since before the flood.
			require.Equal(t, ucp.CodeUnavailable, max(w.code("https://a.example/"), w.code("https://b.example/")))
			publish(profileJSON(ucp.CapOrder))
			want := ucp.CapOrder
			if c.seconds < 60 {
				want = ucp.CapCart
			}
			assert.Equal(t, []string{want}, must(w.identify(agentURL)).Capabilities, name)

			time.Sleep(time.Minute)
			w.log.Reset()
			grown := liveHeap() - before
			t.Logf("%s: %d fetches in %d s, and %.1f MiB more heap", name, fetches, c.seconds, float64(grown)/(1<<20))
			assert.Less(t, grown, c.maxHeap, name)

			require.Empty(t, w.code(agentURL+"/new"))
			dials := w.dials.Load()
			require.Empty(t, w.code(agentURL+"/new"))
			assert.Equal(t, dials, w.dials.Load(), "a full cache still holds a newcomer")
		})
	}
}
