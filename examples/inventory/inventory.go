package main

import (
	"context"
	_ "embed"
	"encoding/json"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/tool"
)

// stockFile stands in for a database.
//
//go:embed stock.json
var stockFile []byte

// A StockQuery is the input of check_inventory. The tenant is not in it: a model must not choose that.
type StockQuery struct {
	SKU string `json:"sku" jsonschema:"The product's code, such as AX-2240."`
}

// A StockLevel is what one tenant holds of one product.
type StockLevel struct {
	SKU          string `json:"sku"`
	Product      string `json:"product"`
	Units        int    `json:"units" jsonschema:"How many are in stock."`
	ReorderPoint int    `json:"reorderPoint" jsonschema:"With fewer units than this, more should be ordered."`
}

// Inventory is a plugin that knows each tenant's stock.
type Inventory struct {
	stock map[string][]StockLevel
}

// Level returns the stock that the context's caller has of a product.
func (inv *Inventory) Level(ctx context.Context, sku string) (StockLevel, error) {
	for _, level := range inv.stock[tool.CallerFrom(ctx).Tenant] {
		if level.SKU == sku {
			return level, nil
		}
	}
	return StockLevel{}, tool.Errorf(tool.InvalidInput, "sku: there is no product %q", sku)
}

// Register offers the stock to other plugins, to JavaScript tools, and to models.
func (inv *Inventory) Register(setup *toolrack.Setup) error {
	toolrack.Provide(setup, inv)
	setup.Expose("inventory.level", inv.Level)
	setup.Add(tool.New("check_inventory", "Tells how many units of a product are in stock.",
		func(ctx context.Context, in StockQuery) (StockLevel, error) { return inv.Level(ctx, in.SKU) }))
	return nil
}

// Start is where a real one connects to its database.
func (inv *Inventory) Start(context.Context, *toolrack.Rack) error {
	return json.Unmarshal(stockFile, &inv.stock)
}

// Stop is where a real one disconnects.
func (inv *Inventory) Stop(context.Context) error { return nil }
