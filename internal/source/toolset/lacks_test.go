package toolset_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/testenv"
)

// Each row is a line of one file, and how its warning ends, if it has one.
var needy = [][2]string{
	{"import { readFile, writeFile } from 'node:fs/promises'; import { execSync, spawn } from 'child_process'; import 'dependency';"},
	{"// fetch('https://comment.example.com')"},
	{"const BASE_URL: string = 'https://api.example.com/v1';", "allow net api.example.com"},
	{"export async function work(id: string) {"},
	{"await fetch(`http://localhost:9090/items/${id}`);", "allow net localhost:9090"},
	{"await fetch('https://api.example.com/again', { headers: { Referer: 'https://link.example.com' } });"},
	{"await fetch(`https://${id}.example.com`); await fetch(`http://localhost:${id}`);"},
	{"console.log(process.env.API_KEY);", "allow env API_KEY"},
	{"const { REGION, TIER = 'free' } = process.env;", "allow env REGION"},
	{"process.env.MINE = process.env.LEVEL ?? 'low';"},
	{"console.log(process.env.IN_FILE || 'none');", "allow env IN_FILE"},
	{"await readFile('data/a.txt');", "allow read data"},
	{"await writeFile('/dev/null', await readFile('/dev/null'));"},
	{"await writeFile(id, '');", "allow write ."},
	{"execSync(`cd src && git log ${id}`); /a/.exec('not a command');", "allow run 'git log'"},
	{"spawn('rg', ['-n', id]);", "allow run rg"},
	{"await Bun.$`echo ${id} | jq .`;", "allow run jq"},
	{"await import('node:http2'); }", "using it throws"},
}

func TestLacks(t *testing.T) {
	const everything = `[allow]
net = ["*.example.com", "localhost:9090"]
env = ["REGION", "IN_*"]
write = ["data"]
run = ["git log", "rg", "jq"]
[secrets]
API_KEY = ["api.example.com"]`
	var source string
	var all []string
	for i, row := range needy {
		source += row[0] + "\n"
		if row[1] != "" {
			all = append(all, fmt.Sprintf("tools/a.ts:%d: |%s", i+1, row[1]))
		}
	}
	for name, c := range map[string]struct {
		settings string
		fresh    bool
		want     []string
	}{"no grants": {"", true, all}, "granted": {everything, true, all[len(all)-1:]}, "not checking": {}} {
		t.Run(name, func(t *testing.T) {
			rack, err := toolrack.Open(t.Context(), toolrack.Options{Fresh: c.fresh, Dir: testenv.Project(t, map[string]string{
				"tools/a.ts": source, "toolrack.toml": c.settings, ".env": "IN_FILE=1\nAPI_KEY=made-up-value",
				"node_modules/dependency/index.js": "require('http2'); exports.f = () => fetch('https://inner.example.org', process.env.INNER);",
			})})
			if err != nil {
				t.Fatal(err)
			}
			defer rack.Close()
			if !slices.EqualFunc(rack.Problems(), c.want, func(p toolrack.Problem, want string) bool {
				place, end, _ := strings.Cut(want, "|")
				return p.Warning && strings.HasPrefix(p.Error(), place) && strings.Contains(p.Message, end)
			}) {
				t.Errorf("got %q\nwant %q", rack.Problems(), c.want)
			}
		})
	}
}
