package packages

import (
	"testing"

	"github.com/toolrack/toolrack/internal/testenv"
)

func TestMain(m *testing.M) { testenv.LongSuite(m) }
