// Package picture draws product pictures, so that the example needs no image files.
package picture

import (
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"io"
	"math"
	"sync"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gobold"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
	"golang.org/x/image/vector"
)

// Size is the width and height of a picture in pixels.
const Size = 256

// Shapes are laid out on a square of 100 by 100.
const scale = Size / 100.0

var bold = sync.OnceValues(func() (*opentype.Font, error) { return opentype.Parse(gobold.TTF) })

// Write draws one of the shapes in a colour given as 0xRRGGBB, and writes it as a PNG. Packaged
// goods carry the label.
func Write(w io.Writer, shape string, colour uint32, label string) error {
	paint := shapes[shape]
	if paint == nil {
		return fmt.Errorf("no picture has the shape %q", shape)
	}
	typeface, err := bold()
	if err != nil {
		return err
	}
	c := &canvas{RGBA: image.NewRGBA(image.Rect(0, 0, Size, Size)), main: rgb(colour), label: label, typeface: typeface}
	backdrop := c.main.mix(0xb9b2a2, 0.3).light(0.8)
	draw.Draw(c.RGBA, c.Rect, image.NewUniform(backdrop), image.Point{}, draw.Src)
	c.oval(backdrop.dark(0.1), 50, 86, 30, 4, 0)
	paint(c)
	if c.err != nil {
		return c.err
	}
	return png.Encode(w, c.RGBA)
}

type rgb uint32

const (
	white rgb = 0xffffff
	paper rgb = 0xfffaf0
	leaf  rgb = 0x4c9a3f
	bark  rgb = 0x6b4a2b
	steel rgb = 0xc3c9cf
)

func (c rgb) RGBA() (r, g, b, a uint32) {
	return color.RGBA{uint8(c >> 16), uint8(c >> 8), uint8(c), 0xff}.RGBA()
}

func (c rgb) mix(other rgb, share float64) (mixed rgb) {
	for shift := 0; shift < 24; shift += 8 {
		mixed |= rgb(float64(c>>shift&0xff)*(1-share)+float64(other>>shift&0xff)*share) << shift
	}
	return mixed
}

func (c rgb) light(share float64) rgb { return c.mix(white, share) }
func (c rgb) dark(share float64) rgb  { return c.mix(0, share) }

type canvas struct {
	*image.RGBA
	main     rgb
	label    string
	typeface *opentype.Font
	raster   vector.Rasterizer
	err      error
}

// polygon fills the outline through points, given as x, y, x, y.
func (c *canvas) polygon(fill rgb, points ...float64) {
	var bounds image.Rectangle
	for i := 0; i < len(points); i += 2 {
		x, y := int(points[i]*scale), int(points[i+1]*scale)
		bounds = bounds.Union(image.Rect(x, y, x+1, y+1))
	}
	bounds = bounds.Intersect(c.Rect)
	at := func(i int) (x, y float32) {
		return float32(points[i]*scale) - float32(bounds.Min.X), float32(points[i+1]*scale) - float32(bounds.Min.Y)
	}
	c.raster.Reset(bounds.Dx(), bounds.Dy())
	c.raster.MoveTo(at(0))
	for i := 2; i < len(points); i += 2 {
		c.raster.LineTo(at(i))
	}
	c.raster.ClosePath()
	c.raster.Draw(c.RGBA, bounds, image.NewUniform(fill), image.Point{})
}

// blob fills a polygon whose corners are cut until it is smooth.
func (c *canvas) blob(fill rgb, points ...float64) {
	for range 4 {
		var cut []float64
		for i := 0; i < len(points); i += 2 {
			j := (i + 2) % len(points)
			x, y, dx, dy := points[i], points[i+1], points[j]-points[i], points[j+1]-points[i+1]
			cut = append(cut, x+dx/4, y+dy/4, x+dx*3/4, y+dy*3/4)
		}
		points = cut
	}
	c.polygon(fill, points...)
}

// oval fills an ellipse around x, y, turned clockwise by some degrees.
func (c *canvas) oval(fill rgb, x, y, rx, ry, degrees float64) {
	sin, cos := math.Sincos(degrees * math.Pi / 180)
	var points []float64
	for step := range 64 {
		v, u := math.Sincos(float64(step) * math.Pi / 32)
		points = append(points, x+u*rx*cos-v*ry*sin, y+u*rx*sin+v*ry*cos)
	}
	c.polygon(fill, points...)
}

// box fills a rectangle with corners of radius r.
func (c *canvas) box(fill rgb, left, top, right, bottom, r float64) {
	var points []float64
	for corner, at := range [][2]float64{{right - r, bottom - r}, {left + r, bottom - r}, {left + r, top + r}, {right - r, top + r}} {
		for step := range 9 {
			sin, cos := math.Sincos(float64(corner*8+step) * math.Pi / 16)
			points = append(points, at[0]+r*cos, at[1]+r*sin)
		}
	}
	c.polygon(fill, points...)
}

// ball fills a shaded ellipse.
func (c *canvas) ball(fill rgb, x, y, rx, ry, degrees float64) {
	r := min(rx, ry)
	c.oval(fill.dark(0.16), x, y, rx, ry, degrees)
	c.oval(fill, x-r*0.07, y-r*0.08, rx-r*0.11, ry-r*0.11, degrees)
	c.oval(fill.light(0.4), x-r*0.4, y-r*0.42, r*0.22, r*0.12, -40)
}

// sticker draws the label on a plain patch, as large as fits.
func (c *canvas) sticker(left, top, right, bottom float64) {
	c.box(paper, left, top, right, bottom, 2)
	for size := 26.0; size > 6; size-- {
		face, err := opentype.NewFace(c.typeface, &opentype.FaceOptions{Size: size, DPI: 72})
		if err != nil {
			c.err = err
			return
		}
		pen := font.Drawer{Dst: c.RGBA, Src: image.NewUniform(c.main.dark(0.5)), Face: face}
		if width := float64(pen.MeasureString(c.label).Ceil()); width <= (right-left-4)*scale {
			pen.Dot = fixed.P(int(((left+right)*scale-width)/2), int((top+bottom)*scale/2+size*0.36))
			pen.DrawString(c.label)
			return
		}
	}
}
