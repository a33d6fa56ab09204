package tools

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// The host validates for zod where a schema is plain. A refinement that always holds takes that shortcut away,
// and must change no outcome.
func TestPlainSchemasBehaveAsZodDoes(t *testing.T) {
	const source = `
		let made = 0;
		const schema = () => z.object({
			a: z.string().min(1).max(3),
			b: z.number().int().gt(0).lte(5).default(2),
			c: z.enum(['x', 'y']).nullable().optional(),
			d: z.array(z.object({ e: z.boolean().default(true), f: z.number().optional() })).max(2).optional(),
			g: z.array(z.literal(1)).default(() => [1]),
		});
		const execute = (input) => JSON.stringify(input, (_, value) => value === Infinity ? 'infinite' : value);
		export const plain = defineTool({ input: schema(), execute });
		export const refined = defineTool({ input: schema().refine(() => true), execute });
		const counted = schema();
		const standard = counted['~standard'], { validate } = standard;
		standard.validate = (value) => (made++, validate(value));
		export const validations = defineTool({ input: counted, execute: () => made });`
	values := map[string][]string{
		"a": {`"k"`, `"k"`, `"abc"`, `""`, `"abcd"`, `"😀😀"`, `"\u00e9"`, `1`},
		"b": {`1`, `5`, `5.0`, `0`, `6`, `1.5`, `1e0`, `"3"`, `null`},
		"c": {`"x"`, `null`, `"z"`},
		"d": {`[]`, `[{"e":false}]`, `[{"e":true,"f":0.5}]`, `[{}]`, `[{"f":1,"e":true}]`, `[{"e":true,"h":1}]`, `[{"e":true,"f":1e-999}]`, `[{},{},{}]`},
		"g": {`[]`, `[1,1]`, `[2]`},
		"z": {`1`},
	}
	for _, zod := range []string{"zod", "zod/v3"} {
		f := open(t, files{"tools/t.ts": preamble + `import { z } from '` + zod + `';` + source})
		f.expect("validations", `{"a":"k","b":1,"g":[]}`, "0")
		f.expect("validations", `{"b":1,"a":"k","g":[]}`, "0")
		f.expect("validations", `{"a":"k","b":1,"g":[],"z":1}`, "1")
		random, valid := rand.New(rand.NewPCG(1, 2)), 0
		for range 1500 {
			var members []string
			for _, key := range strings.Fields("a a b c d g z") {
				if seen := len(members) > 0 && key == "a"; !seen && random.IntN(10) < map[bool]int{true: 1, false: 7}[key == "z"] {
					members = append(members, fmt.Sprintf("%q:%s", key, values[key][random.IntN(len(values[key]))]))
				}
			}
			if random.IntN(5) == 0 {
				random.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
			}
			input := "{" + strings.Join(members, ",") + "}"
			want := f.outcome(t.Context(), "refined", input)
			if f.expect("plain", input, want); json.Valid([]byte(want)) {
				valid++
			}
		}
		if valid < 100 {
			t.Errorf("only %d inputs were valid", valid)
		}
	}
}
