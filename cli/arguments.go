package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/toolrack/toolrack/internal/jsonvalue"
	"github.com/toolrack/toolrack/internal/schema"
	"github.com/toolrack/toolrack/internal/textfile"
)

// An argument is one key=value of a call.
type argument struct {
	key, text string
	// quoted says that the text stood in quotes within NAME(...), and so is a string whatever it looks like.
	quoted bool
}

// parseCall reads NAME key=value... or NAME(key=value, ...).
func parseCall(words []string) (name string, arguments []argument, err error) {
	name, inside, parenthesised := strings.Cut(words[0], "(")
	pairs := words[1:]
	if parenthesised {
		if len(pairs) > 0 {
			return "", nil, usagef("unexpected %q after %s. Put the whole call in one pair of quotes", pairs[0], words[0])
		}
		if pairs, err = splitPairs(inside); err != nil {
			return "", nil, err
		}
	}
	for _, pair := range pairs {
		key, text, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return "", nil, usagef("%q is not of the form key=value", pair)
		}
		arg := argument{key: key, text: text}
		if parenthesised {
			if arg, err = unquote(strings.TrimSpace(key), strings.TrimSpace(text)); err != nil {
				return "", nil, err
			}
		}
		arguments = append(arguments, arg)
	}
	return strings.TrimSpace(name), arguments, nil
}

// splitPairs cuts what follows the opening parenthesis at the commas that are outside quotes and brackets.
func splitPairs(text string) (pairs []string, err error) {
	var quote, previous byte
	depth, start := 0, 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'' && previous == '=': // elsewhere it is an apostrophe
			quote = c
		case depth == 0 && (c == ',' || c == ')'):
			if pair := strings.TrimSpace(text[start:i]); pair != "" {
				pairs = append(pairs, pair)
			}
			if start = i + 1; c == ',' {
				break
			}
			if rest := strings.TrimSpace(text[start:]); rest != "" {
				return nil, usagef("unexpected %q after the call's closing parenthesis", rest)
			}
			return pairs, nil
		case strings.IndexByte("([{", c) >= 0:
			depth++
		case strings.IndexByte(")]}", c) >= 0:
			depth--
		}
		if i < len(text) && text[i] != ' ' {
			previous = text[i]
		}
	}
	return nil, usagef(`a quote or bracket in the call is not closed. Write it as NAME(key="value", ...)`)
}

func unquote(key, text string) (argument, error) {
	arg := argument{key: key, text: text, quoted: strings.HasPrefix(text, `"`) || strings.HasPrefix(text, "'")}
	if !arg.quoted {
		return arg, nil
	}
	if len(text) > 1 && text[0] == '\'' && text[len(text)-1] == '\'' {
		arg.text = strings.NewReplacer(`\\`, `\`, `\'`, `'`).Replace(text[1 : len(text)-1])
	} else if err := json.Unmarshal([]byte(text), &arg.text); err != nil {
		return arg, usagef("the value of %s is not a well-formed string: %v", key, err)
	}
	return arg, nil
}

// inputOf builds a call's input, giving each argument the type that the tool's schema asks for.
func inputOf(arguments []argument, listed json.RawMessage) (json.RawMessage, error) {
	input := inputShape(listed)
	var keys []string
	byKey := map[string][]argument{}
	for _, arg := range arguments {
		if byKey[arg.key] == nil {
			keys = append(keys, arg.key)
		}
		byKey[arg.key] = append(byKey[arg.key], arg)
	}
	members := make([]string, len(keys))
	for i, key := range keys {
		value, err := valueOf(byKey[key], input.field(key))
		if err != nil {
			return nil, err
		}
		members[i] = jsonvalue.Compact(key) + ":" + value
	}
	return json.RawMessage("{" + strings.Join(members, ",") + "}"), nil
}

// valueOf gives the JSON for the arguments that share a key. A list is given whole, or an item at a time.
func valueOf(arguments []argument, field shape) (string, error) {
	types := field.types()
	if len(arguments) == 1 {
		value := arguments[0].as(field)
		onlyList := slices.Equal(slices.DeleteFunc(slices.Clone(types), func(t string) bool { return t == "null" }), []string{"array"})
		if !onlyList || value[0] == '[' || value == "null" || arguments[0].isBrokenList() {
			return value, nil
		}
	} else if !slices.Contains(types, "array") {
		return "", usagef("%s is given more than once, and is not a list", arguments[0].key)
	}
	items := make([]string, len(arguments))
	for i, arg := range arguments {
		items[i] = arg.as(field.items())
	}
	return "[" + strings.Join(items, ",") + "]", nil
}

// isBrokenList keeps a mistyped list from passing as a list of one string.
func (a argument) isBrokenList() bool {
	return !a.quoted && strings.HasPrefix(a.text, "[")
}

// as gives the argument as JSON. Where a string would do, or the text is not JSON, it is a string.
// Other text goes through unparsed, so that no number is rounded.
func (a argument) as(s shape) string {
	isChoice := slices.ContainsFunc(s.choices(), func(choice any) bool { text, ok := choice.(string); return ok && text == a.text })
	if a.quoted || isChoice || slices.Contains(s.types(), "string") || !json.Valid([]byte(a.text)) {
		return jsonvalue.Compact(a.text)
	}
	return strings.TrimSpace(a.text)
}

// readInput gives the JSON that --input holds or names.
func readInput(flag string) (json.RawMessage, error) {
	source := io.Reader(strings.NewReader(flag))
	if path, ok := strings.CutPrefix(flag, "@"); ok {
		file, err := os.Open(path)
		if err != nil {
			return nil, fmt.Errorf("reading --input: %w", err)
		}
		defer file.Close()
		source = file
	} else if flag == "-" {
		source = os.Stdin
	}
	// One byte past the limit is enough for the call to refuse it.
	input, err := io.ReadAll(io.LimitReader(textfile.NewReader(source), schema.MaxSize+1))
	if err != nil {
		return nil, fmt.Errorf("reading --input: %w", err)
	}
	return textfile.Decode(input), nil
}
