package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"sync"
)

const payloadTools = `{"tools":[{"name":"carry","inputSchema":{"type":"object",` +
	`"properties":{"data":{},"give":{"type":"object"},"api_key":{"type":"string"}}}}]}`

// payload is an input, and the way that it travels.
type payload struct {
	Input string
	Size  int
	// As is "argument", "result" or "image".
	As string
}

var madeInputs sync.Map

func (p payload) value() ([]byte, error) {
	if made, ok := madeInputs.Load(p); ok {
		return made.([]byte), nil
	}
	if inputs[p.Input] == nil {
		return nil, fmt.Errorf("there is no input %q", p.Input)
	}
	made, err := inputs[p.Input](p.Size)
	if err == nil {
		madeInputs.Store(p, made)
	}
	return made, err
}

// result returns a tool's result that has the value.
func (p payload) result(value []byte) []byte {
	switch {
	case p.As == "image":
		return fmt.Appendf(nil, `{"content":[{"type":"image","mimeType":"image/png","data":%s}]}`, value)
	case value[0] == '{':
		return fmt.Appendf(nil, `{"content":[],"structuredContent":%s}`, value)
	}
	return fmt.Appendf(nil, `{"content":[{"type":"text","text":%s}]}`, value)
}

func checksum(value []byte) []byte { return fmt.Appendf(nil, `"crc %08x"`, crc32.ChecksumIEEE(value)) }

// carry is the echo server with one other tool. That answers with the checksum of data, or with the payload to give.
func carry(w http.ResponseWriter, r *http.Request) {
	var request struct {
		ID     json.RawMessage
		Method string
		Params struct {
			Arguments struct {
				Data json.RawMessage
				Give payload
			}
		}
	}
	body, err := io.ReadAll(r.Body)
	if err == nil {
		err = json.Unmarshal(body, &request)
	}
	asked := request.Params.Arguments
	value := checksum(asked.Data)
	if asked.Give.Input != "" {
		value, err = asked.Give.value()
	}
	result := []byte(payloadTools)
	switch {
	case err != nil:
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	case request.Method == "tools/call":
		result = asked.Give.result(value)
	case request.Method != "tools/list":
		r.Body = io.NopCloser(bytes.NewReader(body))
		echo(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, request.ID, result)
}
