//go:build lab

package e2e

import (
	"fmt"
	"os"
	"slices"
	"time"
)

// costs are those of several runs of one thing, in seconds.
type costs struct{ wall, cpu []float64 }

func (c *costs) add(what string, work func()) {
	began, busy := time.Now(), busySeconds()
	work()
	wall, cpu := time.Since(began).Seconds(), busySeconds()-busy
	c.wall, c.cpu = append(c.wall, wall), append(c.cpu, cpu)
	fmt.Printf("%-24s %6.1f s %6.1f CPU s\n", what, wall, cpu)
}

// against prints the medians of both, and returns the ratio of their times.
func (c *costs) against(other costs, what string) float64 {
	fmt.Printf("%s, medians: %.1f s (%.1f CPU s) against %.1f s (%.1f CPU s)\n", what, median(c.wall), median(c.cpu), median(other.wall), median(other.cpu))
	return median(c.wall) / median(other.wall)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// busySeconds is the CPU time that the whole machine has used, lab nodes included.
func busySeconds() float64 {
	const ticksPerSecond = 100
	stat, _ := os.ReadFile("/proc/stat")
	var user, nice, system, idle, io, irq, softIRQ float64
	_, _ = fmt.Sscanf(string(stat), "cpu %f %f %f %f %f %f %f", &user, &nice, &system, &idle, &io, &irq, &softIRQ)
	return (user + nice + system + irq + softIRQ) / ticksPerSecond
}
