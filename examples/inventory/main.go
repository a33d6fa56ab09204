// Inventory is toolrack's command line with one plugin built in. From this folder:
//
//	go run . call check_inventory sku=AX-2240
//	go run . call reorder_plan --input '{"skus":["AX-2240","BR-1100"]}'
package main

import (
	"os"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/cli"
)

func main() {
	os.Exit(cli.Main(toolrack.Options{Plugins: []toolrack.Plugin{&Inventory{}}}))
}
