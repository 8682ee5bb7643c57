// Package geodesic measures the shortest path between two points on the WGS 84 ellipsoid.
//
// It follows the formulation in C. F. F. Karney, "Algorithms for geodesics" (2013): on Bessel's
// auxiliary sphere, the longitude that a geodesic gains grows steadily with its starting azimuth,
// so a bracketed search for that azimuth always converges, nearly antipodal points included. The
// integrals are taken by Gauss-Legendre quadrature.
package geodesic

import "math"

const (
	major      = 6378137.0
	flattening = 1 / 298.257223563
	minor      = major * (1 - flattening)
	// eccentricity2 is the square of the second eccentricity.
	eccentricity2 = (major*major - minor*minor) / (minor * minor)
	radians       = math.Pi / 180
)

// Point is a place on the ellipsoid, prepared for measuring.
type Point struct {
	// x, y and z lie on the unit sphere that stretches into the ellipsoid: z is the sine of the
	// reduced latitude, and cos its cosine.
	x, y, z, cos float64
	longitude    float64 // degrees
}

// At returns the point at a latitude and longitude in degrees.
func At(latitude, longitude float64) Point {
	if math.Abs(latitude) < 1e-13 { // Ten nanometres, whose square would be lost.
		latitude = 0
	}
	sin, cos := math.Sincos(latitude * radians)
	if math.Abs(latitude) == 90 {
		longitude = 0
	}
	sin *= 1 - flattening
	length := math.Hypot(sin, cos)
	sin, cos = sin/length, cos/length
	east, front := math.Sincos(longitude * radians)
	return Point{x: cos * front, y: cos * east, z: sin, cos: cos, longitude: longitude}
}

// Bounds brackets [Distance] to about a third of a percent, at a fraction of its cost. The
// stretch from sphere to ellipsoid scales every path by something between the two semi-axes.
func Bounds(p, q Point) (least, most float64) {
	const slack = 1 // metre; covers the rounding of the arc sine near the antipode
	dx, dy, dz := p.x-q.x, p.y-q.y, p.z-q.z
	angle := 2 * math.Asin(min(1, math.Sqrt(dx*dx+dy*dy+dz*dz)/2))
	return minor*angle - slack, major*angle + slack
}

// Within reports whether [Distance] is at most radius, and works it out only in close cases.
func Within(p, q Point, radius float64) bool {
	least, most := Bounds(p, q)
	return most <= radius || least <= radius && Distance(p, q) <= radius
}

// Distance returns the length in metres of the shortest path, to well under a micrometre.
func Distance(p, q Point) float64 {
	span := math.Abs(math.Remainder(q.longitude-p.longitude, 360)) * radians
	// By symmetry, start in the south, from the point that is farther from the equator.
	if math.Abs(p.z)*q.cos < math.Abs(q.z)*p.cos {
		p, q = q, p
	}
	if !math.Signbit(p.z) {
		p.z, q.z = -p.z, -q.z
	}
	switch {
	case span == 0 && p.z == q.z && p.cos == q.cos:
		return 0
	case p.z == 0 && span <= (1-flattening)*math.Pi:
		return major * span
	}
	return solve(p, q, span)
}

// solve finds the heading that gains span in longitude: by Newton's method, and by halving the
// bracket when that strays. Headings are measured from due east towards the south.
func solve(p, q Point, span float64) float64 {
	const newtonSteps, allSteps = 20, 150
	low, high := -math.Pi/2, math.Pi/2
	sin, cos := math.Sincos(span)
	heading := math.Atan2(p.z*q.cos*cos-p.cos*q.z, q.cos*sin) // as on a sphere
	for step := 0; ; step++ {
		a := follow(p, q, heading)
		miss := span - a.span
		if math.Abs(miss) < 1e-14 || step == allSteps {
			return max(0, a.length+miss*major*a.clairaut)
		}
		if miss > 0 {
			low = heading
		} else {
			high = heading
		}
		heading += miss / a.slope
		if inside := heading > low && heading < high; !inside || step >= newtonSteps {
			heading = (low + high) / 2
		}
	}
}

// arc is a geodesic from one point to the latitude of another.
type arc struct {
	length   float64
	span     float64 // the longitude gained
	slope    float64 // the derivative of span by heading
	clairaut float64 // the sine of the azimuth at the equator
}

func follow(p, q Point, heading float64) arc {
	south, east := math.Sincos(heading)
	clairaut := east * p.cos
	widening := (p.z - q.z) * (p.z + q.z) // q.cos² - p.cos², in the form that keeps its digits
	if p.cos < -p.z {
		widening = (q.cos - p.cos) * (q.cos + p.cos)
	}
	north1 := -south * p.cos
	north2 := math.Sqrt(max(0, north1*north1+widening))
	from, to := math.Atan2(p.z, north1), math.Atan2(q.z, north2)

	k2 := eccentricity2 * (1 - clairaut*clairaut)
	stretch := func(sin float64) float64 { return math.Sqrt(1 + k2*sin*sin) }
	var length, lag, spread float64
	middle, half := (from+to)/2, (to-from)/2
	for _, n := range nodes {
		w := stretch(math.Sin(middle + half*n.at))
		length += half * n.weight * w
		lag += half * n.weight * (2 - flattening) / (1 + (1-flattening)*w)
		spread += half * n.weight * (w - 1/w)
	}

	sin1, cos1 := math.Sincos(from)
	sin2, cos2 := math.Sincos(to)
	reduced := stretch(sin2)*cos1*sin2 - stretch(sin1)*sin1*cos2 - cos1*cos2*spread
	return arc{
		length:   minor * length,
		span:     math.Atan2(clairaut*q.z, north2) - math.Atan2(clairaut*p.z, north1) - flattening*clairaut*lag,
		slope:    reduced * (1 - flattening) / north2,
		clairaut: clairaut,
	}
}

type node struct{ at, weight float64 }

// nodes are those of Gauss-Legendre quadrature on [-1, 1]: the roots of a Legendre polynomial.
var nodes = func() (list [12]node) {
	const n = float64(len(list))
	for i := range list {
		x, slope := math.Cos(math.Pi*(float64(i)+0.75)/(n+0.5)), 0.0
		for range 8 {
			previous, value := 1.0, x
			for k := 2.0; k <= n; k++ {
				previous, value = value, ((2*k-1)*x*value-(k-1)*previous)/k
			}
			slope = n * (x*value - previous) / (x*x - 1)
			x -= value / slope
		}
		list[i] = node{x, 2 / ((1 - x*x) * slope * slope)}
	}
	return list
}()
