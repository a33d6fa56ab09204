package sqlconn

import (
	"database/sql/driver"
	"math"
	"math/big"
	"strconv"
	"strings"
)

func mysqlValues(values []Value) ([]driver.NamedValue, error) {
	bound := make([]driver.NamedValue, len(values))
	for i, value := range values {
		plain, err := value.plain()
		if number, ok := plain.(float64); err != nil || ok && math.IsInf(number, 0) {
			return nil, unbindable(value)
		}
		if value.Kind == "time" {
			plain = strings.Replace(strings.TrimSuffix(value.Text, "Z"), "T", " ", 1)
		} else if unsigned, err := strconv.ParseUint(value.Text, 10, 64); err == nil && value.Kind == "number" && unsigned > math.MaxInt64 {
			plain = unsigned
		}
		bound[i] = driver.NamedValue{Ordinal: i + 1, Value: plain}
	}
	return bound, nil
}

func writeMySQL(result *Result, kind string, cell driver.Value) {
	switch cell := cell.(type) {
	case bool:
		result.raw(strconv.FormatBool(cell))
	case int64:
		result.integer(strconv.FormatInt(cell, 10))
	case float32:
		result.float(float64(cell), 32)
	case float64:
		result.float(cell, 64)
	case []byte:
		switch kind {
		case "UNSIGNED BIGINT":
			result.integer(string(cell))
		case "BIT":
			result.integer(new(big.Int).SetBytes(cell).String())
		case "JSON":
			result.document(cell)
		case "BINARY", "VARBINARY", "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB", "GEOMETRY", "VECTOR":
			result.bytes(cell)
		case "DATETIME":
			result.text(strings.Replace(string(cell), " ", "T", 1))
		case "TIMESTAMP":
			result.text(strings.Replace(string(cell), " ", "T", 1) + "Z")
		default:
			result.text(string(cell))
		}
	default:
		result.raw("null")
	}
}
