package picture

import "math"

var shapes = map[string]func(*canvas){
	"round": round, "citrus": citrus, "pear": pear, "banana": banana, "berries": berries, "bulb": bulb,
	"tuber": tuber, "root": root, "long": long, "floret": floret, "leafy": leafy, "herb": herb,
	"mushroom": mushroom, "eggs": eggs, "wedge": wedge, "steak": steak, "fish": fish, "loaf": loaf, "ring": ring,
	"block": block, "carton": carton, "tub": tub, "box": box, "bag": bag, "can": can, "jar": jar,
	"bottle": bottle, "roll": roll,
}

func round(c *canvas) {
	c.ball(c.main, 50, 57, 31, 29, 0)
	c.oval(c.main.dark(0.25), 50, 34, 7, 2.5, 0)
	c.oval(bark, 51, 27, 1.6, 8, 10)
	c.oval(leaf, 62, 23, 11, 4.5, -25)
}

func citrus(c *canvas) {
	c.ball(c.main, 42, 50, 27, 27, 0)
	c.oval(leaf, 52, 22, 11, 4.5, -20)
	c.oval(c.main.dark(0.12), 65, 66, 20, 20, 0)
	c.oval(paper, 65, 66, 18, 18, 0)
	for degrees := 0.0; degrees < 360; degrees += 45 {
		sin, cos := math.Sincos(degrees * math.Pi / 180)
		c.oval(c.main, 65+9.5*cos, 66+9.5*sin, 7, 3.6, degrees)
	}
}

func pear(c *canvas) {
	c.oval(bark, 51, 18, 1.6, 7, 12)
	c.blob(c.main.dark(0.16), 40, 20, 60, 20, 63, 44, 79, 62, 70, 88, 30, 88, 21, 62, 37, 44)
	c.blob(c.main, 40, 20, 58, 20, 60, 44, 75, 62, 66, 85, 30, 85, 21, 62, 37, 44)
	c.oval(c.main.light(0.35), 36, 60, 3, 8, 20)
	c.oval(leaf, 61, 16, 9, 3.6, -20)
}

func banana(c *canvas) {
	c.blob(c.main.dark(0.18), 72, 22, 80, 22, 90, 58, 62, 90, 22, 82, 20, 76, 52, 70, 72, 50)
	c.blob(c.main, 71, 22, 79, 22, 80, 54, 50, 78, 12, 64, 12, 57, 44, 58, 66, 44)
	c.blob(c.main.light(0.35), 73, 34, 70, 52, 48, 67, 22, 62, 48, 63, 67, 49)
	c.box(bark, 71, 16, 79, 26, 2)
}

func berries(c *canvas) {
	c.oval(leaf, 62, 27, 13, 5.5, -30)
	c.oval(leaf.dark(0.15), 41, 26, 11, 5, 35)
	for _, at := range [][2]float64{{50, 39}, {38, 56}, {62, 56}, {27, 74}, {73, 74}, {50, 74}} {
		c.ball(c.main, at[0], at[1], 12.5, 12.5, 0)
	}
}

func bulb(c *canvas) {
	c.box(c.main.dark(0.35), 43, 80, 57, 87, 3)
	for i, width := range []float64{36, 33, 22, 20, 9, 7.5} {
		c.blob(c.main.dark(float64(1-i%2)*0.17), 48, 14, 52, 14, 50+width/6, 34, 50+width, 48, 50+width*0.85, 84,
			50-width*0.85, 84, 50-width, 48, 50-width/6, 34)
	}
}

func tuber(c *canvas) {
	c.ball(c.main.dark(0.08), 58, 46, 28, 18, 25)
	c.ball(c.main, 45, 66, 31, 20, -12)
	for _, at := range [][2]float64{{30, 70}, {48, 60}, {58, 72}, {72, 46}, {56, 37}} {
		c.oval(c.main.dark(0.35), at[0], at[1], 1.6, 1, 0)
	}
}

func root(c *canvas) {
	for _, top := range [][3]float64{{68, 21, -80}, {75, 25, -48}, {79, 32, -15}} {
		c.oval(leaf, top[0], top[1], 13, 4, top[2])
	}
	c.blob(c.main.dark(0.16), 56, 24, 78, 44, 56, 64, 20, 88, 15, 84, 36, 48)
	c.blob(c.main, 56, 24, 74, 41, 53, 61, 18, 86, 15, 84, 36, 48)
	for _, at := range [][2]float64{{52, 42}, {49, 57}, {35, 63}} {
		c.oval(c.main.dark(0.25), at[0], at[1], 5, 0.8, 42)
	}
}

func long(c *canvas) {
	c.ball(c.main.dark(0.1), 46, 46, 38, 11, -35)
	c.ball(c.main, 54, 63, 39, 12, -28)
	for i := range 4 {
		c.oval(c.main.light(0.35), 36+float64(i)*12, 71-float64(i)*6.4, 5, 1, -65)
	}
}

func floret(c *canvas) {
	c.polygon(0xa9cc7a, 32, 52, 68, 52, 57, 70, 58, 86, 42, 86, 43, 70)
	for _, at := range [][2]float64{{40, 30}, {60, 30}, {27, 46}, {73, 46}, {42, 49}, {59, 48}} {
		c.ball(c.main, at[0], at[1], 15, 14, 0)
	}
}

func leafy(c *canvas) {
	for _, degrees := range []float64{-36, 36, -15, 15, 0} {
		sin, cos := math.Sincos(degrees * math.Pi / 180)
		c.oval(c.main.dark(math.Abs(degrees)/130), 50+34*sin, 84-34*cos, 14, 33, degrees)
		c.oval(c.main.light(0.45), 50+26*sin, 85-26*cos, 1.2, 26, degrees)
	}
}

func herb(c *canvas) {
	for _, degrees := range []float64{-24, 24, 0} {
		sin, cos := math.Sincos(degrees * math.Pi / 180)
		c.oval(c.main.dark(0.3), 50+32*sin, 86-32*cos, 1.1, 32, degrees)
		for up := 32.0; up < 70; up += 11 {
			for _, side := range []float64{-1, 1} {
				c.oval(c.main.dark(math.Abs(degrees)/150), 50+up*sin+side*5*cos, 86-up*cos+side*5*sin, 3.2, 7, degrees+side*45)
			}
		}
	}
	c.box(0xc9a66b, 45, 72, 55, 76, 1.5)
}

func mushroom(c *canvas) {
	c.box(0xeadfc8, 39, 50, 61, 86, 8)
	c.oval(c.main.dark(0.35), 50, 55, 31, 6, 0)
	c.blob(c.main, 12, 56, 22, 20, 78, 20, 88, 56, 50, 55)
	c.oval(c.main.light(0.35), 37, 33, 8, 3, -25)
}

func eggs(c *canvas) {
	for _, x := range []float64{27, 73, 50} {
		c.ball(c.main, x, 52, 13, 17, 0)
	}
	c.polygon(0xa9a391, 11, 58, 89, 58, 83, 85, 17, 85)
	c.sticker(32, 65, 68, 79)
}

func wedge(c *canvas) {
	c.polygon(c.main.light(0.35), 14, 54, 66, 24, 86, 46)
	c.polygon(c.main.dark(0.05), 14, 54, 86, 46, 86, 80, 14, 86)
	for _, hole := range [][3]float64{{30, 68, 5}, {52, 73, 3.5}, {70, 61, 6}, {47, 59, 2.5}} {
		c.oval(c.main.dark(0.2), hole[0], hole[1], hole[2], hole[2], 0)
	}
}

func steak(c *canvas) {
	c.box(0x3c4043, 10, 24, 90, 86, 7)
	c.blob(0xf8e8d8, 12, 44, 44, 26, 88, 32, 86, 72, 56, 84, 42, 68, 16, 72)
	c.blob(c.main, 17, 46, 45, 30, 84, 35, 82, 69, 57, 79, 43, 64, 20, 68)
	c.oval(c.main.light(0.45), 58, 48, 14, 1, 50)
	c.oval(c.main.light(0.45), 40, 48, 9, 0.9, 60)
	c.oval(leaf, 26, 77, 9, 3, -10)
}

func fish(c *canvas) {
	c.polygon(c.main.dark(0.2), 68, 56, 90, 38, 85, 56, 90, 74)
	c.polygon(c.main.dark(0.2), 34, 42, 54, 28, 60, 46)
	c.oval(c.main, 43, 56, 33, 19, 0)
	c.oval(c.main.light(0.4), 43, 65, 25, 8, 0)
	c.oval(c.main.dark(0.2), 45, 58, 8, 3.5, 20)
	c.oval(white, 23, 52, 3.6, 3.6, 0)
	c.oval(0x222222, 23, 52, 1.8, 1.8, 0)
}

func loaf(c *canvas) {
	c.blob(c.main.dark(0.18), 8, 86, 10, 34, 90, 34, 92, 86, 50, 86)
	c.blob(c.main, 9, 78, 11, 33, 88, 33, 90, 78, 50, 80)
	for _, x := range []float64{33, 50, 67} {
		c.oval(c.main.light(0.6), x, 50, 11, 2.8, -58)
	}
}

func ring(c *canvas) {
	c.ball(0xc98b45, 50, 58, 35, 28, 0)
	c.oval(c.main, 49, 54, 31, 22, 0)
	c.oval(0x8a5a2b, 50, 53, 10, 6, 0)
	for degrees := 10.0; degrees < 360; degrees += 33 {
		sin, cos := math.Sincos(degrees * math.Pi / 180)
		c.oval(paper, 49+21*cos, 54+14*sin, 2, 0.8, degrees*3)
	}
}

func block(c *canvas) {
	c.polygon(c.main.light(0.35), 11, 48, 23, 35, 89, 35, 77, 48)
	c.polygon(c.main.dark(0.2), 77, 48, 89, 35, 89, 71, 77, 85)
	c.box(c.main, 11, 48, 77, 85, 0)
	c.sticker(18, 56, 70, 77)
}

func carton(c *canvas) {
	c.box(c.main.dark(0.2), 33, 11, 67, 18, 1)
	c.polygon(c.main.light(0.35), 33, 17, 67, 17, 72, 33, 28, 33)
	c.box(c.main, 28, 33, 72, 87, 0)
	c.oval(white, 50, 25, 4.5, 3.5, 0)
	c.sticker(31, 48, 69, 70)
}

func tub(c *canvas) {
	c.polygon(c.main, 21, 38, 79, 38, 72, 86, 28, 86)
	c.polygon(c.main.dark(0.2), 21, 38, 79, 38, 78.3, 43, 21.7, 43)
	c.box(white, 17, 30, 83, 39, 3)
	c.sticker(29, 52, 71, 73)
}

func box(c *canvas) {
	c.polygon(c.main.light(0.35), 23, 20, 31, 13, 79, 13, 71, 20)
	c.polygon(c.main.dark(0.22), 71, 20, 79, 13, 79, 80, 71, 87)
	c.box(c.main, 23, 20, 71, 87, 0)
	c.oval(c.main.light(0.5), 47, 68, 14, 11, 0)
	c.oval(0xf2cf7a, 47, 68, 10, 7.5, 0)
	c.sticker(26, 29, 68, 49)
}

func bag(c *canvas) {
	c.blob(c.main, 26, 17, 26, 17, 74, 17, 74, 17, 72, 28, 79, 60, 76, 86, 76, 86, 24, 86, 24, 86, 21, 60, 28, 28)
	c.box(c.main.dark(0.22), 25, 14, 75, 22, 1.5)
	c.oval(c.main.light(0.4), 50, 73, 13, 6, 0)
	c.sticker(28, 39, 72, 61)
}

func can(c *canvas) {
	c.oval(steel.dark(0.15), 50, 81, 26, 6.5, 0)
	c.oval(c.main, 50, 78, 26, 6.5, 0)
	c.box(c.main, 24, 25, 76, 78, 0)
	c.box(c.main.light(0.25), 28, 25, 32, 79, 0)
	c.oval(steel.dark(0.15), 50, 25, 26, 6.5, 0)
	c.oval(steel.light(0.4), 50, 24.5, 23, 4.8, 0)
	c.sticker(27, 44, 73, 66)
}

func jar(c *canvas) {
	c.box(0xdfe8e8, 26, 27, 74, 87, 10)
	c.box(c.main, 28, 34, 72, 85, 8)
	c.box(0x4a4036, 30, 18, 70, 29, 2.5)
	c.sticker(30, 48, 70, 71)
}

func bottle(c *canvas) {
	c.box(c.main, 44, 15, 56, 42, 2)
	c.oval(c.main, 50, 48, 19, 16, 0)
	c.box(c.main, 31, 45, 69, 87, 5)
	c.oval(c.main.light(0.4), 39, 43, 1.6, 6, 30)
	c.box(0x4a4036, 42.5, 9, 57.5, 18, 1.5)
	c.sticker(32.5, 54, 67.5, 76)
}

func roll(c *canvas) {
	c.oval(white, 50, 80, 23, 7, 0)
	c.box(white, 27, 21, 73, 80, 0)
	c.oval(0xe9e6df, 50, 21, 23, 7, 0)
	c.oval(0xa98960, 50, 21, 7, 2.4, 0)
	c.box(c.main, 27, 40, 73, 72, 0)
	c.sticker(30, 47, 70, 65)
}
