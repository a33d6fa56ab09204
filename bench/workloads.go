package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// A project is a folder with one tool, and the calls to make to it.
type project struct {
	// file is the tool's path under tools/, without its extension.
	dir, tool, file string
	env             []string
	calls           []call
	// inGo has toolrack serve the tool of gotool/ in place of the file.
	inGo bool
}

// A call is an input, and the result that the benchmark has worked out for it.
type call struct{ input, want any }

// A workload gives a project its calls, and whatever its tool needs to answer them. What it starts ends with the context.
type workload func(context.Context, *project) error

// variants is how many different calls take turns, so that a repeated or misdirected answer is a wrong one.
const variants = 4

func toolFile(tool string) string { return filepath.Join("tools", tool+".ts") }

func (r *rig) newProject(ctx context.Context, m measure) (*project, error) {
	dir, err := os.MkdirTemp(r.work, m.name+"-")
	if err != nil {
		return nil, err
	}
	// With the peers' lock, toolrack fetches the versions that they are bundled with.
	if err := r.copySource(dir, toolFile(m.tool), "package.json", "package-lock.json"); err != nil {
		return nil, err
	}
	p := &project{dir: dir, tool: filepath.Base(m.tool), file: m.tool}
	return p, m.workload(ctx, p)
}

func (p *project) allow(grants string) error {
	return writeFile(filepath.Join(p.dir, "toolrack.toml"), []byte("[allow]\n"+grants+"\n"))
}

func quotes(_ context.Context, p *project) error {
	for i := range variants {
		sku, quantity := fmt.Sprint("AX-", 2240+i), i+2
		p.calls = append(p.calls, call{
			input: object{"sku": sku, "quantity": quantity},
			want:  object{"sku": sku, "cents": quantity * 250, "currency": "EUR"},
		})
	}
	return nil
}

func quotesInGo(ctx context.Context, p *project) error {
	p.inGo = true
	return quotes(ctx, p)
}

func sums(_ context.Context, p *project) error {
	for i := range variants {
		p.calls = append(p.calls, call{object{"a": i, "b": 40}, object{"sum": i + 40}})
	}
	return nil
}

// series is for a tool that writes the numbers from 0 in some format, reads them back, and counts and adds them.
func series(size int) workload {
	return func(_ context.Context, p *project) error {
		for n := size; n < size+variants; n++ {
			p.calls = append(p.calls, call{object{"size": n}, object{"count": n, "sum": n * (n - 1) / 2}})
		}
		return nil
	}
}

type row struct {
	ID     int    `json:"id"`
	SKU    string `json:"sku"`
	Region string `json:"region"`
	Cents  int    `json:"cents"`
	Paid   bool   `json:"paid"`
}

// rowsOf gives as many rows as make up size bytes of JSON.
func rowsOf(size, seed int) []row {
	regions := []string{"north", "south", "east", "west"}
	var rows []row
	for id := seed * 1000; size > 0; id++ {
		r := row{id, fmt.Sprint("AX-", id*7), regions[id%len(regions)], id * 37 % 9973, id%3 > 0}
		rows = append(rows, r)
		size -= len(encode(r)) + len(",")
	}
	return rows
}

func totals(_ context.Context, p *project) error {
	for i := range variants {
		rows, want := rowsOf(20_000, i), map[string]int{}
		for _, r := range rows {
			if r.Paid {
				want[r.Region] += r.Cents
			}
		}
		p.calls = append(p.calls, call{object{"rows": rows}, want})
	}
	return nil
}

func orders(ctx context.Context, p *project) error {
	bodies := map[string][]byte{}
	for i := range variants {
		order := object{"order": i, "lines": rowsOf(2000, i)}
		bodies[fmt.Sprint("/orders/", i)] = encode(order)
		p.calls = append(p.calls, call{object{"order": i}, order})
	}
	address, err := serveUpstream(ctx, bodies)
	if err != nil {
		return err
	}
	p.env = []string{"ORDERS_URL=http://" + address}
	return p.allow(fmt.Sprintf("net = [%q]\nenv = [\"ORDERS_URL\"]", address))
}

// tree is 10,000 files in 200 folders, two deep. Each pattern matches half of them.
func tree(_ context.Context, p *project) error {
	const files = 10_000
	extensions := []string{"md", "json"}
	for _, extension := range extensions {
		count, characters := files/len(extensions), 0
		for i := range count {
			path := fmt.Sprintf("data/area-%d/part-%d/file-%d.%s", i%10, i%200, i, extension)
			if err := writeFile(filepath.Join(p.dir, path), nil); err != nil {
				return err
			}
			characters += len(path)
		}
		p.calls = append(p.calls, call{
			input: object{"pattern": "data/**/*." + extension},
			want:  object{"files": count, "characters": characters},
		})
	}
	return p.allow(`read = ["."]`)
}

func largeFile(_ context.Context, p *project) error {
	const path = "data/large.bin"
	data := make([]byte, 100_000_000)
	if _, err := rand.NewChaCha8([32]byte{}).Read(data); err != nil {
		return err
	}
	if err := writeFile(filepath.Join(p.dir, path), data); err != nil {
		return err
	}
	p.calls = []call{{object{"path": path}, object{"sha256": fmt.Sprintf("%x", sha256.Sum256(data))}}}
	return p.allow(`read = ["."]`)
}
