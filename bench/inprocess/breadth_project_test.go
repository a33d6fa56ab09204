//go:build linux

package inprocess

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/testenv"
)

// toolSource needs no package, so that no download is measured.
func toolSource(description, execute string) string {
	return fmt.Sprintf(`import { defineTool, sql } from 'toolrack'; import * as fs from 'node:fs/promises';
		export default defineTool({ description: %q, execute: %s, input: { type: 'object', properties: { count: { type: 'integer' },
			lines: { type: 'array', items: { type: 'object', properties: { sku: { type: 'string' }, quantity: { type: 'integer' } } } } } } });`,
		description, execute)
}

func BenchmarkBreadthTools(b *testing.B) {
	atTwoSizes(b, 100, func(b *testing.B, count int) {
		files := map[string]string{}
		for i := range count {
			files[fmt.Sprintf("tools/area_%d/price_%d.ts", i/20, i)] = toolSource(fmt.Sprintf("Gives price %d.", i), fmt.Sprint("() => ", i))
		}
		dir, last := testenv.Project(b, files), fmt.Sprintf("Gives price %d.", count-1)
		perUnit(b, "cold load", count, "tool", listAll(dir, count, true))
		perUnit(b, "warm open", count, "tool", listAll(dir, count, false))
		perUnit(b, "list/CLI", count, "tool", viaCLI(dir, "", last, "tools", "list"))

		rack := open(b, toolrack.Options{Dir: dir, Watch: true, Log: slog.New(slog.DiscardHandler)})
		perUnit(b, "list/MCP", count, "tool", viaMCP(rack.Handler(), "tools/list", "{}", last))
		perUnit(b, "list/REST", count, "tool", viaREST(rack.Handler(), token, "GET /v1/tools", "", last))
		edits := 0
		perUnit(b, "reload", count, "tool", func(b *testing.B) {
			edits++
			description := fmt.Sprint("Edit ", edits)
			if err := os.WriteFile(filepath.Join(dir, "tools/area_0/price_0.ts"), []byte(toolSource(description, "() => 0")), 0o644); err != nil {
				b.Fatal(err)
			}
			for tick, timeout := time.Tick(25*time.Millisecond), time.After(time.Minute); ; {
				select {
				case <-timeout:
					b.Fatal("the edit took no effect:", rack.Problems())
				case <-tick:
				}
				for _, listed := range rack.Tools(b.Context()) {
					if listed.Description == description {
						return
					}
				}
			}
		})
	})
}

func BenchmarkBreadthInput(b *testing.B) {
	atTwoSizes(b, 2000, func(b *testing.B, count int) {
		lines := make([]string, count)
		for i := range lines {
			lines[i] = fmt.Sprintf(`{"sku":"AX-%06d","quantity":%d,"note":"Für \"Halle %d\"\n"}`, i, i%9, i%7)
		}
		input := `{"lines":[` + strings.Join(lines, ",") + "]}"
		dir := testenv.Project(b, map[string]string{"tools/count.ts": toolSource("Counts.", "({ lines }) => lines.length + ' lines'")})
		throughEachInterface(b, dir, len(input), "byte", "count", input, fmt.Sprint(count, " lines"))
	})
}

func BenchmarkBreadthResult(b *testing.B) {
	atTwoSizes(b, 2000, func(b *testing.B, count int) {
		dir := testenv.Project(b, map[string]string{
			"toolrack.toml": "[limits]\nresult = '8MB'",
			"tools/make.ts": toolSource("Makes rows.",
				`({ count }) => ({ rows: Array.from({ length: count }, (_, i) => ({ sku: 'AX-' + (i + 1), cents: i, note: 'Für "Halle"\n' })) })`),
		})
		throughEachInterface(b, dir, count, "row", "make", fmt.Sprintf(`{"count":%d}`, count), fmt.Sprint("AX-", count))
	})
}

func BenchmarkBreadthFiles(b *testing.B) {
	atTwoSizes(b, 200, func(b *testing.B, count int) {
		const size = 2000
		files := map[string]string{
			"toolrack.toml": "[allow]\nread = ['data']",
			"tools/serial.ts": toolSource("Reads files in turn.", `async () => { let sum = 0;
				for (const name of await fs.readdir('data')) sum += (await fs.readFile('data/' + name, 'utf8')).length; return sum; }`),
			"tools/together.ts": toolSource("Reads files at once.", `async () =>
				(await Promise.all((await fs.readdir('data')).map((name) => fs.readFile('data/' + name, 'utf8')))).join('').length`),
		}
		for i := range count {
			files[fmt.Sprintf("data/%d.txt", i)] = strings.Repeat("x", size)
		}
		rack := open(b, toolrack.Options{Dir: testenv.Project(b, files)})
		for _, name := range []string{"serial", "together"} {
			perUnit(b, name, count, "file", viaGo(rack, name, "{}", fmt.Sprint(count*size)))
		}
	})
}

func BenchmarkBreadthRows(b *testing.B) {
	atTwoSizes(b, 1000, func(b *testing.B, count int) {
		rack := open(b, toolrack.Options{Dir: testenv.Project(b, map[string]string{
			"toolrack.toml": "[allow]\nsql = ['shop']\n[sql.shop]\nurl = 'sqlite:shop.sql'",
			"shop.sql": fmt.Sprintf(`CREATE TABLE orders AS WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < %d)
				SELECT id, 'AX-' || id AS sku, id * 37 AS cents FROM n;`, count),
			"tools/orders.ts": toolSource("Reads orders.", "async () => (await sql('shop')`select * from orders order by id`).at(-1).sku"),
		})})
		perUnit(b, "query", count, "row", viaGo(rack, "orders", "{}", fmt.Sprint("AX-", count)))
	})
}

func BenchmarkBreadthDocuments(b *testing.B) {
	atTwoSizes(b, 200, func(b *testing.B, count int) {
		files, _ := documents(count)
		dir, question := testenv.Project(b, files), fmt.Sprintf(`{"query":%q}`, word(0))
		openAndSearch := func(b *testing.B, database string) {
			rack, err := toolrack.Open(b.Context(), toolrack.Options{Dir: dir, DB: database})
			if err != nil {
				b.Fatal(err)
			}
			defer rack.Close()
			viaGo(rack, "search_docs", question, "heading")(b)
		}
		var indexed string
		databases, made := b.TempDir(), 0
		perUnit(b, "index", count, "document", func(b *testing.B) {
			made++
			indexed = filepath.Join(databases, fmt.Sprint(made, ".db"))
			openAndSearch(b, indexed)
		})
		perUnit(b, "open unchanged", count, "document", func(b *testing.B) { openAndSearch(b, indexed) })
	})
}
