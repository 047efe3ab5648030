package rawjson

import (
	"bytes"
	"encoding/json"

	"github.com/tidwall/gjson"
)

// Pieces is a document in parts, so that its large values are not copied. It is never empty.
type Pieces [][]byte

// Text adds a copy of some bytes.
func (p Pieces) Text(text string) Pieces {
	p[len(p)-1] = append(p[len(p)-1], text...)
	return p
}

// String adds a text as a JSON string.
func (p Pieces) String(text string) Pieces {
	p[len(p)-1] = gjson.AppendJSONString(p[len(p)-1], text)
	return p
}

// Value adds a value on one line. A large one that is on one line already is not copied.
func (p Pieces) Value(value json.RawMessage) Pieces {
	if len(value) >= large && bytes.IndexByte(value, '\n') < 0 && bytes.IndexByte(value, '\r') < 0 {
		return append(p, value, nil)
	}
	last := &p[len(p)-1]
	*last = append(*last, value...)
	OneLine((*last)[len(*last)-len(value):])
	return p
}

// Object adds an object on one line.
func (p Pieces) Object(o Object) Pieces {
	p = p.Text("{")
	for i, member := range o {
		if i > 0 {
			p = p.Text(",")
		}
		p = p.String(member.Key).Text(":").Value(member.Value)
	}
	return p.Text("}")
}

// Join returns the document, which is the piece itself where there is only one.
func (p Pieces) Join() []byte {
	if len(p) == 1 {
		return p[0]
	}
	return bytes.Join(p, nil)
}
