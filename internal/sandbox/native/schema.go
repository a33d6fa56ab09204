package native

import (
	"encoding/json"

	"github.com/toolrack/toolrack/internal/schema"
)

// explainFaults words what a tool's schema library found, as the host words what it finds itself.
func explainFaults(_ *State, args Args) (any, error) {
	var faults []schema.Fault
	err := json.Unmarshal(args.Bytes(0), &faults)
	return schema.Explain(faults, args.Int(1)), err
}
