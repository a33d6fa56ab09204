package main

// A measure is one job, given to each of its contenders in the same way.
type measure struct {
	name  string
	title string
	// tool names the file in tools/ that every contender serves.
	tool     string
	workload workload
	method   method
	// peers run beside toolrack, and a ratio is given for each of against.
	peers, against []*contender
}

var (
	stdioPeers = []*contender{bun, node}
	httpPeers  = []*contender{onV8, bun, bunPerCore, node}
	bothBuns   = []*contender{bun, bunPerCore}
	onlyBun    = []*contender{bun}
	onlyNode   = []*contender{node}
)

var measures = []measure{
	{"start", "stdio, small zod tool", "quote", quotes, starts, append(stdioPeers, fastMCP), onlyBun},
	{"start-plain", "stdio, tool with no package, web or Node API", "plain", sums, starts, stdioPeers, onlyBun},
	{"stdio", "stdio, small zod tool", "quote", quotes, oneAtATime, append(stdioPeers, fastMCP), stdioPeers},
	{"http", "HTTP, small zod tool", "quote", quotes, underLoad, append(httpPeers, fastMCP), bothBuns},
	{"http-go", "HTTP, Go tool against the small zod tool", "quote", quotesInGo, underLoad, bothBuns, bothBuns},
	{"http-session", "HTTP in sessions of MCP " + sessionRevision + ", small zod tool", "quote", quotes, underLoadInSessions, httpPeers, bothBuns},
	{"relay", "HTTP, relay of a 2 KB JSON API", "relay", orders, underLoad, httpPeers, bothBuns},
	{"rows", "HTTP, 20 KB of rows", "rows", totals, underLoad, httpPeers, bothBuns},
	{"sql", "HTTP, one row from PostgreSQL", "sql/order", orderTable, underLoad, []*contender{onV8, bun}, onlyBun},
	{"glob", "`glob` over 10,000 files", "find", tree, oneAtATime, onlyNode, onlyNode},
	{"sha256", "SHA-256 of a 100 MB file", "digest", largeFile, oneAtATime, onlyNode, onlyNode},
	{"xlsx", "xlsx, 20,000 rows", "heavy/spreadsheet", series(20_000), oneAtATime, stdioPeers, stdioPeers},
	{"exceljs", "exceljs, 20,000 rows", "heavy/workbook", series(20_000), oneAtATime, stdioPeers, stdioPeers},
	{"turndown", "turndown, 400 KB of HTML", "heavy/markdown", series(3_200), oneAtATime, stdioPeers, stdioPeers},
	{"cheerio", "cheerio, 8,000 table rows", "heavy/scrape", series(8_000), oneAtATime, stdioPeers, stdioPeers},
	{"tokenizer", "gpt-tokenizer, 20,000 lines", "heavy/tokens", series(20_000), oneAtATime, stdioPeers, stdioPeers},
	{"pdf", "pdf-lib, 200 pages", "heavy/pdf", series(200), oneAtATime, stdioPeers, stdioPeers},
	{"edit", "Ten large packages", "heavy/packages", firstEdition, edits, nil, nil},
	{"servers", "Five MCP servers from npm", "plain", mountServers, fiveServers, onlyNode, onlyNode},
	{"remote", "A remote MCP server, which is Bun", "quote", quotes, throughProxy, []*contender{bun, fastMCP}, []*contender{bun, fastMCP}},
	{"first-run", "New project, empty cache", "quote", quotes, firstRuns, onlyNode, onlyNode},
}
