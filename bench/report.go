package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// report writes the table and then the failures, which it counts.
func report(out io.Writer, results []result) (failures int) {
	header := []string{"Measure", "Better"}
	for _, c := range contenders {
		header = append(header, c.name)
	}
	writeRow(out, append(header, "toolrack ÷ peer"))
	fmt.Fprintf(out, "|---|---|%s---|\n", strings.Repeat("--:|", len(contenders)))
	for _, r := range results {
		for i := range r.method.figures {
			writeRow(out, r.row(i))
		}
	}
	for _, r := range results {
		for _, t := range r.trials {
			if t.err != nil {
				failures++
				fmt.Fprintf(out, "\n`%s` failed on %s:\n\n    %s\n", r.name, t.contender.name, strings.ReplaceAll(t.err.Error(), "\n", "\n    "))
			}
		}
	}
	return failures
}

func writeRow(out io.Writer, cells []string) {
	fmt.Fprintf(out, "| %s |\n", strings.Join(cells, " | "))
}

func (r result) row(i int) []string {
	f := r.method.figures[i]
	cells := []string{r.title + ": " + f.label, "lower"}
	if f.higherIsBetter {
		cells[1] = "higher"
	}
	values := map[*contender]float64{}
	for _, c := range contenders {
		switch at := slices.IndexFunc(r.trials, func(t *trial) bool { return t.contender == c }); {
		case at < 0:
			cells = append(cells, "")
		case r.trials[at].err != nil:
			cells = append(cells, "failed")
		default:
			values[c] = medians(r.trials[at].samples)[i]
			cells = append(cells, number(values[c]))
		}
	}
	var ratios []string
	for _, peer := range r.against {
		if values[toolrack] == 0 || values[peer] == 0 {
			continue
		}
		ratio := fmt.Sprintf("%.2f× %s", values[toolrack]/values[peer], peer.name)
		if values[onV8] > 0 {
			ratio += fmt.Sprintf(" (on V8 %.2f×)", values[onV8]/values[peer])
		}
		ratios = append(ratios, ratio)
	}
	return append(cells, strings.Join(ratios, ", "))
}

// number keeps three digits, or all that stand before the point.
func number(value float64) string {
	if value <= 0 {
		return "0"
	}
	return strconv.FormatFloat(value, 'f', max(0, 2-int(math.Floor(math.Log10(value)))), 64)
}

// describe gives the hardware and the versions. What cannot be read is shown as unknown.
func (r *rig) describe(ctx context.Context) string {
	known := func(text string, _ error) string { return cmp.Or(strings.TrimSpace(text), "unknown") }
	version := func(program string) string { return known(output(r.command(ctx, "", nil, program, "--version"))) }
	kernel, err := os.ReadFile("/proc/sys/kernel/osrelease")
	load, _ := os.ReadFile("/proc/loadavg")
	lastMinute, _, _ := strings.Cut(string(load), " ")
	total, _ := megabytes("/proc/meminfo", "MemTotal")

	var text strings.Builder
	fmt.Fprintf(&text, "- Method: medians of %d interleaved round(s); MCP %s; %d HTTP connections from a client on the same cores.\n",
		r.rounds, statelessRevision, connections)
	fmt.Fprintf(&text, "- Hardware: %s, %d cores, %.1f GB; Linux %s on %s; load average %s at the start.\n",
		known(procField("/proc/cpuinfo", "model name")), runtime.NumCPU(), total/1000, known(string(kernel), err), runtime.GOARCH, lastMinute)
	fmt.Fprintf(&text, "- Versions: %s; Bun %s; Node %s; %s %s; zod %s; glob %s; FastMCP %s on %s.\n",
		version(r.toolrack), version(r.bun), version(r.node), sdkPackage, r.pinned[sdkPackage], r.pinned["zod"], r.pinned["glob"],
		known(r.fastMCPVersion()), version("python3"))
	return text.String()
}
