package hostapi

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"mime"
	"net/http"
	"strings"
)

// percentDecode leaves a stray percent sign as it is, where net/url would refuse the whole text.
func percentDecode(text string) []byte {
	decoded := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] == '%' && i+2 < len(text) {
			if value, err := hex.DecodeString(text[i+1 : i+3]); err == nil {
				decoded, i = append(decoded, value[0]), i+2
				continue
			}
		}
		decoded = append(decoded, text[i])
	}
	return decoded
}

// readDataURL answers a data: URL, which needs no grant.
func readDataURL(address string) (*responseHead, []byte, error) {
	malformed := errors.New("failed to fetch the data URL")
	mediaType, data, ok := strings.Cut(strings.TrimPrefix(address, "data:"), ",")
	if !ok {
		return nil, nil, malformed
	}
	body := percentDecode(data)
	if last := strings.LastIndexByte(mediaType, ';'); last >= 0 && strings.EqualFold(strings.TrimSpace(mediaType[last+1:]), "base64") {
		var err error
		mediaType = mediaType[:last]
		if body, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.Join(strings.Fields(string(body)), ""), "=")); err != nil {
			return nil, nil, malformed
		}
	}
	if strings.HasPrefix(mediaType, ";") {
		mediaType = "text/plain" + mediaType
	}
	if essence, parameters, _ := mime.ParseMediaType(mediaType); strings.Contains(essence, "/") {
		mediaType = strings.ReplaceAll(mime.FormatMediaType(essence, parameters), "; ", ";")
	} else {
		mediaType = "text/plain;charset=US-ASCII"
	}
	return &responseHead{Status: http.StatusOK, StatusText: "OK", URL: address, Headers: "Content-Type\n" + mediaType}, body, nil
}
