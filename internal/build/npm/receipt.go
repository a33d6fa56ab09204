package npm

import (
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
)

const (
	receiptName   = "receipt.json"
	receiptFormat = "crc32"
)

// receipt lies beside a package and says what was unpacked.
type receipt struct {
	release
	// Sums has each file's CRC-32. It is there to find accidents: whoever can write to the file can write to the receipt.
	Sums map[string]uint32
}

func readReceipt(folder string) (receipt, error) {
	var rc receipt
	data, err := os.ReadFile(filepath.Join(folder, receiptName))
	if err == nil {
		err = json.Unmarshal(data, &rc)
	}
	if err == nil && (rc.key() != filepath.Base(folder) || len(rc.Sums) == 0) {
		err = errors.New("the receipt in " + folder + " is damaged")
	}
	return rc, err
}

// intact reports whether every file of an entry is as it was unpacked. It reads them all, since the bundler
// opens a package.json or tsconfig.json without saying so.
func intact(folder string) bool {
	rc, err := readReceipt(folder)
	if err != nil {
		return false
	}
	dir, buf := packageDir(folder, rc.Name), make([]byte, 64<<10)
	for name, want := range rc.Sums {
		if sum, err := fileSum(filepath.Join(dir, name), buf); err != nil || sum != want {
			return false
		}
	}
	return true
}

func fileSum(path string, buf []byte) (uint32, error) {
	f, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	sum := crc32.NewIEEE()
	// Hiding the file's WriteTo makes the copy use buf.
	_, err = io.CopyBuffer(sum, struct{ io.Reader }{f}, buf)
	return sum.Sum32(), errors.Join(err, f.Close())
}
