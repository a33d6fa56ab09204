package sqlconn

import (
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"
)

// postgresValues spells values as text. Text and numbers get no type, so the server gives them that of their place.
func postgresValues(values []Value) (texts [][]byte, types []uint32, err error) {
	texts, types = make([][]byte, len(values)), make([]uint32, len(values))
	for i, value := range values {
		switch value.Kind {
		case "null":
			continue
		case "boolean":
			types[i] = pgtype.BoolOID
		case "bytes":
			types[i] = pgtype.ByteaOID
		case "time":
			types[i] = pgtype.TimestamptzOID
		}
		if texts[i], err = appendPostgres([]byte{}, value); err != nil {
			return nil, nil, err
		}
	}
	return texts, types, nil
}

func appendPostgres(out []byte, value Value) ([]byte, error) {
	switch value.Kind {
	case "boolean", "number", "text", "time":
		return append(out, value.Text...), nil
	case "bytes":
		return hex.AppendEncode(append(out, `\x`...), value.Bytes), nil
	case "array":
		return appendPostgresArray(out, value.Items)
	}
	return nil, unbindable(value)
}

func appendPostgresArray(out []byte, items []Value) (_ []byte, err error) {
	out = append(out, '{')
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		switch item.Kind {
		case "null":
			out = append(out, "NULL"...)
		case "array":
			out, err = appendPostgresArray(out, item.Items)
		default:
			var text []byte
			text, err = appendPostgres(nil, item)
			out = append(out, `"`+strings.ReplaceAll(strings.ReplaceAll(string(text), `\`, `\\`), `"`, `\"`)+`"`...)
		}
		if err != nil {
			return nil, err
		}
	}
	return append(out, '}'), nil
}

// write adds a value that the server sent as text. A type with no form of its own in JavaScript stays text.
func (c *postgres) write(result *Result, oid uint32, cell []byte) {
	if cell == nil {
		result.raw("null")
		return
	}
	text := string(cell)
	switch oid {
	case pgtype.BoolOID:
		result.raw(strconv.FormatBool(text == "t"))
		return
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.OIDOID:
		result.integer(text)
		return
	case pgtype.JSONOID, pgtype.JSONBOID:
		result.document(cell)
		return
	case pgtype.Float4OID, pgtype.Float8OID:
		if number, err := strconv.ParseFloat(text, 64); err == nil {
			result.float(number, 64)
			return
		}
	case pgtype.ByteaOID:
		var data []byte
		if c.types.Scan(oid, pgtype.TextFormatCode, cell, &data) == nil {
			result.bytes(data)
			return
		}
	case pgtype.TimestampOID, pgtype.TimestamptzOID:
		if text = strings.Replace(text, " ", "T", 1); strings.HasSuffix(text, "+00") {
			text = strings.TrimSuffix(text, "+00") + "Z"
		}
	default:
		if known, ok := c.types.TypeForOID(oid); ok {
			var array pgtype.Array[pgtype.Text]
			if codec, ok := known.Codec.(*pgtype.ArrayCodec); ok && oid != pgtype.BoxArrayOID && c.types.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, cell, &array) == nil {
				c.writeArray(result, codec.ElementType.OID, array.Dims, array.Elements)
				return
			}
		}
	}
	result.text(text)
}

func (c *postgres) writeArray(result *Result, oid uint32, dimensions []pgtype.ArrayDimension, elements []pgtype.Text) {
	result.raw("[")
	for i := 0; len(dimensions) > 0 && i < int(dimensions[0].Length); i++ {
		if i > 0 {
			result.raw(",")
		}
		size := len(elements) / int(dimensions[0].Length)
		result.inside(i, func() {
			if part := elements[i*size : (i+1)*size]; len(dimensions) > 1 {
				c.writeArray(result, oid, dimensions[1:], part)
			} else if size == 1 && part[0].Valid {
				c.write(result, oid, []byte(part[0].String))
			} else {
				result.raw("null")
			}
		})
	}
	result.raw("]")
}
