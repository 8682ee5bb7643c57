package geodesic_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/internal/geodesic"
)

// The figures are those that Charles Karney publishes with GeographicLib, in geodtest.c: its
// table of test cases, and its GeodSolve cases 0, 4, 6, 9, 10, 11, 33 and 59. The tolerance is
// half the last digit given, or a tenth of a micrometre.
func TestLOC03_PublishedDistances(t *testing.T) {
	for _, c := range []struct{ lat1, lon1, lat2, lon2, metres, tolerance float64 }{
		{35.60777, -139.44815, -11.17491, -69.95921, 8935244.5604818305, 1e-7},
		{55.52454, 106.05087, 77.03196, 197.18234, 4105086.1713924406, 1e-7},
		{-21.97856, 142.59065, 41.84138, 98.56635, 8394328.894657671, 1e-7},
		{-66.99028, 112.2363, -12.70631, 285.90344, 11150344.2312080241, 1e-7},
		{-17.42761, 173.34268, -15.84784, 5.93557, 16076603.1631180673, 1e-7},
		{32.84994, 48.28919, -56.28556, 202.29132, 16727068.9438164461, 1e-7},
		{6.96833, 52.74123, -7.39675, 206.17291, 17102477.2496958388, 1e-7},
		{-19.79938, -174.47484, -11.99349, -154.35109, 2319004.8601169389, 1e-7},
		{-87.85331, 85.66836, 66.48646, 16.09921, 17286615.3147144645, 1e-7},
		{1.74708, 128.32011, -11.16617, 11.87109, 12942901.1241347408, 1e-7},
		{40.6, -73.8, 49.01666667, 2.55, 5853226, 0.5},
		{36.493349428792, 0, 36.49334942879201, 0.0000008, 0.072, 0.5e-3},
		{5, 0.00000000000001, 10, 180, 18345191.174332713, 1e-7},
		// Nearly antipodal.
		{88.202499451857, 0, -88.202499451857, 179.981022032992859592, 20003898.214, 0.5e-3},
		{89.262080389218, 0, -89.262080389218, 179.992207982775375662, 20003925.854, 0.5e-3},
		{89.333123580033, 0, -89.333123580032997687, 179.99295812360148422, 20003926.881, 0.5e-3},
		{56.320923501171, 0, -56.320923501171, 179.664747671772880215, 19993558.287, 0.5e-3},
		{52.784459512564, 0, -52.784459512563990912, 179.634407464943777557, 19991596.095, 0.5e-3},
		{48.522876735459, 0, -48.52287673545898293, 179.599720456223079643, 19989144.774, 0.5e-3},
		{0, 0, 0, 179, 19926189, 0.5},
		{0, 0, 0, 179.5, 19980862, 0.5},
		{0, 0, 0, 180, 20003931, 0.5},
		{0, 0, 1, 180, 19893357, 0.5},
	} {
		p, q := geodesic.At(c.lat1, c.lon1), geodesic.At(c.lat2, c.lon2)
		assert.InDelta(t, c.metres, geodesic.Distance(p, q), c.tolerance, "%v", c)
		assert.InDelta(t, c.metres, geodesic.Distance(q, p), c.tolerance, "%v reversed", c)
	}
}

func TestOnePlaceUnderTwoNames(t *testing.T) {
	assert.Zero(t, geodesic.Distance(geodesic.At(41.9, -87.6), geodesic.At(41.9, -87.6)))
	assert.Zero(t, geodesic.Distance(geodesic.At(10, 180), geodesic.At(10, -180)))
	assert.Zero(t, geodesic.Distance(geodesic.At(90, 12), geodesic.At(90, -140)))
	assert.InDelta(t, 20003931, geodesic.Distance(geodesic.At(90, 12), geodesic.At(-90, 40)), 0.5)
}

// walk shares nothing with the package: it integrates the motion of a free particle on the
// ellipsoid, in Cartesian coordinates, by the Runge-Kutta method.
func walk(lat, azimuth, metres float64) (lat2, lon2 float64) {
	const a, f = 6378137.0, 1 / 298.257223563
	steps := 1 + int(metres/5000) // More would only add rounding.
	const squash = (1 - f) * (1 - f)
	type state [6]float64
	rate := func(s state) state {
		pull := -(s[3]*s[3] + s[4]*s[4] + s[5]*s[5]/squash) / (s[0]*s[0] + s[1]*s[1] + s[2]*s[2]/squash/squash)
		return state{s[3], s[4], s[5], pull * s[0], pull * s[1], pull * s[2] / squash}
	}
	add := func(s, d state, h float64) state {
		for i := range s {
			s[i] += h * d[i]
		}
		return s
	}
	sin, cos := math.Sincos(lat * math.Pi / 180)
	east, north := math.Sincos(azimuth * math.Pi / 180)
	n := 1 / math.Sqrt(cos*cos+squash*sin*sin)
	s, h := state{n * cos, 0, n * squash * sin, -sin * north, east, cos * north}, metres/a/float64(steps)
	for range steps {
		k1 := rate(s)
		k2 := rate(add(s, k1, h/2))
		k3 := rate(add(s, k2, h/2))
		k4 := rate(add(s, k3, h))
		s = add(add(add(add(s, k1, h/6), k2, h/3), k3, h/3), k4, h/6)
	}
	return math.Atan2(s[2], squash*math.Hypot(s[0], s[1])) * 180 / math.Pi, math.Atan2(s[1], s[0]) * 180 / math.Pi
}

func TestAgreesWithIntegration(t *testing.T) {
	const alwaysShortest = 19_970_000 // just under π times the polar radius
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 600 {
		lat, azimuth := random.Float64()*180-90, random.Float64()*360
		metres := []float64{alwaysShortest * random.Float64(), alwaysShortest - 1e5*random.Float64(), math.Pow(10, 7*random.Float64()-2)}[i%3]
		if i%4 == 0 { // Along the equator, where the heading is most delicate.
			lat, azimuth = lat*math.Pow(10, -12*random.Float64()), 90+math.Pow(10, -12*random.Float64())
		}
		lat2, lon2 := walk(lat, azimuth, metres)
		require.InDelta(t, metres, geodesic.Distance(geodesic.At(lat, 0), geodesic.At(lat2, lon2)), 1e-6, "%v %v %v", lat, lat2, lon2)
	}
}

// Moving one end by a few metres changes the distance by no more, however close to the antipode.
func TestBoundedAndContinuousEverywhere(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	small := func() float64 { return (random.Float64() - 0.5) * math.Pow(10, 1-17*random.Float64()) }
	clamp := func(lat float64) float64 { return max(-90, min(90, lat)) }
	for i := range 30_000 {
		lat := clamp([]float64{random.Float64()*180 - 90, small(), 90 + small()}[i%3])
		lat2 := clamp([]float64{-lat + small(), -lat, lat + small(), random.Float64()*180 - 90}[random.IntN(4)])
		lon2 := []float64{180 + small(), 179.4 + small(), small(), random.Float64() * 360}[random.IntN(4)]
		p, q, near := geodesic.At(lat, 0), geodesic.At(lat2, lon2), geodesic.At(clamp(lat2+small()/1e4), lon2+small()/1e4)

		d := geodesic.Distance(p, q)
		least, most := geodesic.Bounds(p, q)
		step := math.Abs(geodesic.Distance(p, near) - d)
		if !(least <= d && d <= most && step <= geodesic.Distance(q, near)+1e-6 && geodesic.Within(p, q, d) && !geodesic.Within(p, q, d-1e-6)) {
			t.Fatalf("(%v, 0) to (%v, %v): %v, bounds %v to %v, step %v", lat, lat2, lon2, d, least, most, step)
		}
	}
}

func BenchmarkDistance(b *testing.B) {
	p, q := geodesic.At(41.92, -87.64), geodesic.At(40.7, -74)
	for b.Loop() {
		geodesic.Distance(p, q)
	}
}
