// Package types holds the declarations that tell an editor about the built-in modules.
package types

import _ "embed"

var (
	//go:embed toolrack.d.ts
	toolrack string
	//go:embed aikit.d.ts
	aikit string
	//go:embed agent-core.d.ts
	agentCore string
	//go:embed platform-api.d.ts
	platformAPI string
	//go:embed openassistant.d.ts
	openAssistant string
	//go:embed toolrack-test.d.ts
	toolrackTest string
	//go:embed vitest.d.ts
	vitest string
)

// Declarations gives each built-in module's declarations, by the name of the @types package that TypeScript seeks them in.
func Declarations() map[string]string {
	return map[string]string{
		"toolrack":                 toolrack,
		"toolrack/test":            toolrackTest,
		"vitest":                   vitest,
		"aikit":                    aikit,
		"dtplatform__agent-core":   agentCore,
		"dtplatform__platform-api": platformAPI,
		"openassistant__utils":     openAssistant,
	}
}
