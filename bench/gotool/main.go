// Gotool is toolrack's command line with one tool in Go, which takes and gives what tools/quote.ts does.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"os"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/cli"
	"github.com/toolrack/toolrack/tool"
)

const schema = `{"type":"object","required":["sku","quantity"],"properties":{
	"sku":{"type":"string","minLength":1,"description":"The stock code"},
	"quantity":{"type":"integer","exclusiveMinimum":0},
	"currency":{"type":"string","enum":["EUR","USD"],"default":"EUR"}}}`

type line struct {
	SKU      string `json:"sku"`
	Quantity int    `json:"quantity"`
	Currency string `json:"currency"`
}

type price struct {
	SKU      string `json:"sku"`
	Cents    int    `json:"cents"`
	Currency string `json:"currency"`
}

func main() {
	quote := tool.NewWithSchema("quote", "Price an order line.", json.RawMessage(schema),
		func(_ context.Context, in line) (price, error) {
			return price{in.SKU, in.Quantity * 250, cmp.Or(in.Currency, "EUR")}, nil
		})
	os.Exit(cli.Main(toolrack.Options{Tools: []tool.Tool{quote}}))
}
