package lease

import (
	"errors"
	"net/url"
	"strings"
)

// NameIn returns the name that a URL gives with ?lease=, which is empty if it gives none. URL.Query would skip a
// value that does not decode, and the caller's commands would then go to another holder's pod.
func NameIn(link *url.URL) (string, error) {
	name, given := "", false
	for pair := range strings.SplitSeq(link.RawQuery, "&") {
		key, value, _ := strings.Cut(pair, "=")
		if key, _ := url.QueryUnescape(key); key != "lease" {
			continue
		}
		if given {
			return "", errors.New(`the query has "lease" twice: give it once`)
		}
		name, given = value, true
	}
	if decoded, err := url.QueryUnescape(name); err == nil {
		name = decoded
	}
	if name == "" {
		return "", nil
	}
	if err := CheckName(name); err != nil {
		return "", err
	}
	return name, nil
}
