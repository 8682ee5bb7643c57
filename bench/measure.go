package main

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"
)

// medians takes each measurement once a round, interleaved so that the machine's moods fall on
// all alike, and returns each one's median.
func medians(rounds int, measurements []func() float64) []float64 {
	samples := make([][]float64, len(measurements))
	for range rounds {
		for i, measure := range measurements {
			samples[i] = append(samples[i], measure())
		}
	}
	out := make([]float64, len(samples))
	for i, s := range samples {
		out[i] = median(s)
	}
	return out
}

func median(samples []float64) float64 {
	slices.Sort(samples)
	return samples[len(samples)/2]
}

// timed returns the measurement of call's mean time in microseconds, on one core, garbage
// collection included.
func timed(call func()) func() float64 {
	return func() float64 {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
		call()
		runtime.GC()
		calls, start := 0, time.Now()
		for batch := 1; time.Since(start) < *slice; batch += batch/4 + 1 {
			for range batch {
				call()
			}
			calls += batch
		}
		return micros(time.Since(start)) / float64(calls)
	}
}

func micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

// table starts a Markdown table.
func table(title string, columns ...string) {
	fmt.Printf("\n%s\n\n", title)
	row(columns...)
	fmt.Println(strings.Repeat("|-", len(columns)) + "|")
}

func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

// number writes x to three figures or more.
func number(x float64) string {
	switch {
	case x < 10:
		return fmt.Sprintf("%.2f", x)
	case x < 100:
		return fmt.Sprintf("%.1f", x)
	default:
		return fmt.Sprintf("%.0f", x)
	}
}

// ratio writes a ratio of rates, and says so if it is under its target.
func ratio(got, target float64) string {
	if got < target {
		return fmt.Sprintf("%s× (under %v×)", number(got), target)
	}
	return number(got) + "×"
}
