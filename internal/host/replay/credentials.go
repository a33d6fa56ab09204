package replay

import (
	"bytes"
	"slices"
	"strings"

	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/internal/jsonvalue"
	"github.com/toolrack/toolrack/tool"
)

// streams returns the pieces of each body that was sent or received, in order. A body with no handle is one piece.
func streams(exchanges []Exchange) (all [][]*Bytes) {
	places := map[[3]int]int{}
	for i := range exchanges {
		x := &exchanges[i]
		stream := x.stream()
		for direction, piece := range []*Bytes{&x.Body, &x.AnswerBody} {
			if len(*piece) == 0 {
				continue
			}
			key := [3]int{stream[0], stream[1], direction}
			if place, known := places[key]; known && stream[0] != 0 {
				all[place] = append(all[place], piece)
			} else {
				places[key], all = len(all), append(all, []*Bytes{piece})
			}
		}
	}
	return all
}

func join(pieces []*Bytes) (whole []byte) {
	for _, piece := range pieces {
		whole = append(whole, *piece...)
	}
	return whole
}

// headersOf returns the names and values, in turn, that a request has as a list and a response as lines.
func headersOf(head []byte) (headers []string) {
	fields, _ := jsonvalue.Decode(head).(map[string]any)
	switch given := fields["headers"].(type) {
	case string:
		return strings.Split(given, "\n")
	case []any:
		for _, item := range given {
			text, _ := item.(string)
			headers = append(headers, text)
		}
	}
	return headers
}

// withStandIns returns exchanges without the credentials that they show, or that standIns knew before.
func withStandIns(exchanges []Exchange, standIns *guard.StandIns) []Exchange {
	exchanges = slices.Clone(exchanges)
	bodies := streams(exchanges)
	for _, pieces := range bodies {
		standIns.Learn(join(pieces))
	}
	for _, x := range exchanges {
		for _, head := range [][]byte{x.Args, x.Answer} {
			if standIns.Learn(head); !x.is(hostapi.HTTPHead) {
				continue
			}
			for headers := headersOf(head); len(headers) > 1; headers = headers[2:] {
				standIns.LearnHeader(headers[0], headers[1])
			}
		}
	}
	for i, x := range exchanges {
		exchanges[i] = convert(x, func(text []byte, _ bool) []byte { return standIns.Apply(text) })
	}
	for _, pieces := range bodies {
		if len(pieces) > 1 {
			replaceAcross(pieces, standIns)
		}
	}
	return exchanges
}

// replaceAcross deals with a credential that two pieces share. They are cut again where they were.
func replaceAcross(pieces []*Bytes, standIns *guard.StandIns) {
	whole := join(pieces)
	rest := standIns.Apply(whole)
	if bytes.Equal(rest, whole) {
		return
	}
	for _, piece := range pieces[:len(pieces)-1] {
		size := min(len(*piece), len(rest))
		*piece, rest = rest[:size], rest[size:]
	}
	*pieces[len(pieces)-1] = rest
}

// outcomeWithStandIns is [Environment.outcome] without credentials.
func (s Environment) outcomeWithStandIns(result tool.Result, failure *tool.Error, standIns *guard.StandIns) Outcome {
	if failure != nil {
		return s.outcome(result, &tool.Error{Code: failure.Code, Message: string(standIns.Apply([]byte(failure.Message)))})
	}
	result.Value, result.Data, result.ForModel = standIns.Apply(result.Value), standIns.Apply(result.Data), standIns.Apply(result.ForModel)
	return s.outcome(result, nil)
}
