package ucptest

import (
	"bytes"
	"encoding/xml"
	"errors"
	"image"
	_ "image/gif" // Each of these registers its format.
	_ "image/jpeg"
	_ "image/png"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	_ "golang.org/x/image/webp" // So does this.
)

var errOtherFormat = errors.New("none of those formats")

// pictureSize reads only a picture's header.
func pictureSize(data []byte) (image.Point, error) {
	config, _, err := image.DecodeConfig(bytes.NewReader(data))
	if errors.Is(err, image.ErrFormat) {
		return svgSize(data)
	}
	return image.Pt(config.Width, config.Height), err
}

// svgSize returns the size that an SVG gives itself. A side that it leaves open can be any size.
func svgSize(data []byte) (image.Point, error) {
	d := xml.NewDecoder(bytes.NewReader(data))
	d.Strict, d.CharsetReader = false, func(_ string, r io.Reader) (io.Reader, error) { return r, nil } // Sizes are ASCII.
	for {
		token, err := d.Token()
		root, ok := token.(xml.StartElement)
		if err != nil || ok && root.Name.Local != "svg" {
			return image.Point{}, errOtherFormat
		}
		if ok {
			return image.Pt(svgLength(root, "width"), svgLength(root, "height")), nil
		}
	}
}

var cssLength = regexp.MustCompile(`^([\d.]+)([a-z]*)$`)

func svgLength(root xml.StartElement, side string) int {
	pixels := map[string]float64{"": 1, "px": 1, "pt": 96.0 / 72, "pc": 16, "em": 16, "mm": 96 / 25.4, "cm": 96 / 2.54, "in": 96}
	for _, a := range root.Attr {
		if m := cssLength.FindStringSubmatch(strings.TrimSpace(a.Value)); a.Name.Local == side && m != nil && pixels[m[2]] > 0 {
			n, _ := strconv.ParseFloat(m[1], 64) // What is not a number is 0.
			return int(min(math.Round(n*pixels[m[2]]), math.MaxInt32))
		}
	}
	return math.MaxInt32
}
