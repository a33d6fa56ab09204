package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/tool"
)

type number struct {
	N int64 `json:"n"`
}

func main() {
	next := tool.New("next", "Adds one.", func(_ context.Context, in number) (number, error) { return number{in.N + 1}, nil })
	ctx := context.Background()
	rack, err := toolrack.Open(ctx, toolrack.Options{Dir: ".", Tools: []tool.Tool{next}})
	if err != nil {
		log.Fatal(err)
	}
	defer rack.Close()
	for _, call := range [][2]string{{"next", `{"n":9007199254740992}`}, {"greet", `{"name":"module"}`}} {
		result, err := rack.Call(ctx, call[0], json.RawMessage(call[1]))
		fmt.Println(result.Text(), err)
	}
}
