package terminal

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/saucer-mcp/saucer/internal/lazy"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

// maxMediaDepth bounds the search, which reads a value once for each level above it.
const maxMediaDepth = 8

var (
	dataURI      = lazy.Regexp(`^data:((?:image|audio)/[\w.+-]+)(?:;[\w.+=-]+)*?;base64,`)
	unfitForName = lazy.Regexp(`^-|[^\w-]`)

	// A server must not choose the ending, and with it the program that opens the file.
	endings = map[string]string{
		"image/png": ".png", "image/jpeg": ".jpg", "image/gif": ".gif", "image/webp": ".webp", "image/bmp": ".bmp", "image/svg+xml": ".svg",
		"audio/wav": ".wav", "audio/mpeg": ".mp3", "audio/ogg": ".ogg",
	}
)

// mediaSaver moves a result's images and sounds to new files in the working directory.
type mediaSaver struct {
	tool string
	last int
	err  error
}

// replace returns document with a note in place of each data URI and each block of media.
func (m *mediaSaver) replace(document json.RawMessage, depth int) json.RawMessage {
	value := rawjson.View(document)
	if kind, encoded := mediaOf(value); kind != "" {
		if data, err := decodeBase64(encoded); err == nil {
			return rawjson.String(m.save(kind, data))
		}
	}
	switch {
	case depth == maxMediaDepth:
	case value.IsArray():
		var items []json.RawMessage
		for _, item := range value.Array() {
			items = append(items, m.replace(rawjson.Of(item), depth+1))
		}
		return rawjson.List(items)
	case value.IsObject():
		object := rawjson.ParseObject(document)
		for i := range object {
			object[i].Value = m.replace(object[i].Value, depth+1)
		}
		return object.JSON()
	}
	return document
}

func mediaOf(value gjson.Result) (kind, encoded string) {
	if match := dataURI.FindStringSubmatch(value.Str); match != nil {
		return match[1], value.Str[len(match[0]):]
	}
	if !value.IsObject() {
		return "", ""
	}
	kind, data := value.Get("mimeType").Str, cmp.Or(value.Get("data").Str, value.Get("blob").Str)
	if data != "" && (strings.HasPrefix(kind, "image/") || strings.HasPrefix(kind, "audio/")) {
		return kind, data
	}
	return "", ""
}

func (m *mediaSaver) save(kind string, data []byte) (note string) {
	name, err := m.write(cmp.Or(endings[kind], ".bin"), data)
	if err != nil {
		m.err = fmt.Errorf("%w: work in a folder that you can write to, or redirect the output", err)
		return fmt.Sprintf("%s, %d bytes, not saved", kind, len(data))
	}
	return fmt.Sprintf("%s, %d bytes, saved as %s", kind, len(data), name)
}

func (m *mediaSaver) write(ending string, data []byte) (string, error) {
	for {
		m.last++
		name := fmt.Sprintf("%.64s-%d%s", unfitForName.ReplaceAllString(m.tool, "_"), m.last, ending)
		file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600) //nolint:gosec // The name has no path.
		if errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return "", err
		}
		_, err = file.Write(data)
		return name, errors.Join(err, file.Close())
	}
}
