package main

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

// inputs make a JSON value of at least a size, and the same one in each process.
var inputs = map[string]func(size int) ([]byte, error){
	"base64":       base64Input,
	"prose":        proseInput,
	"source code":  sourceInput,
	"small values": valuesInput,
}

func base64Input(size int) ([]byte, error) {
	data := make([]byte, size/4*3)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // It cannot fail.
	return json.Marshal(base64.StdEncoding.EncodeToString(data))
}

var sentences = []string{
	`The committee met on Tuesday and agreed that the "final" report would have to wait until the spring.`,
	"She hadn’t expected the train to be on time — it never was — and so she missed it by a minute.",
	"Über den Dächern der Stadt zog ein Gewitter auf, und die Gäste flüchteten ins Café.",
	"L’été dernier, nous sommes allés à la mer, où il a plu pendant « presque » toute la semaine.",
	"Вечером пошёл снег, и к утру дорогу совсем занесло.",
	"会议 将于 下周三 举行， 请 提前 准备 材料。 🙂",
}

// proseInput has lines of shuffled words, so that no processor learns their order.
func proseInput(size int) ([]byte, error) {
	random := rand.New(rand.NewPCG(1, 1)) //nolint:gosec // Each run is to have the same input.
	var text strings.Builder
	for text.Len() < size {
		words := strings.Fields(sentences[random.IntN(len(sentences))])
		random.Shuffle(len(words), func(i, j int) { words[i], words[j] = words[j], words[i] })
		text.WriteString(strings.Join(words, " ") + "\n")
	}
	return quoted(text.String(), size)
}

func sourceInput(size int) ([]byte, error) {
	paths, _ := filepath.Glob("internal/servers/*/*.go") // The pattern is well formed.
	if paths == nil {
		return nil, errors.New("there is no source code to send: run the benchmark in the repository's root")
	}
	var text strings.Builder
	for i := 0; text.Len() < size; i++ {
		file, err := os.ReadFile(paths[i%len(paths)])
		if err != nil {
			return nil, err
		}
		text.Write(file)
	}
	return quoted(text.String(), size)
}

// quoted returns a JSON string of as many of a text's lines as make up a size.
func quoted(text string, size int) ([]byte, error) {
	out := []byte(`"`)
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	for line := range strings.Lines(text) {
		if len(out) >= size {
			break
		}
		buffer.Reset()
		if err := encoder.Encode(line); err != nil {
			return nil, err
		}
		out = append(out, buffer.Bytes()[1:buffer.Len()-len("\"\n")]...)
	}
	return append(out, '"'), nil
}

func valuesInput(size int) ([]byte, error) { //nolint:unparam // Other inputs can fail.
	const record = `{"id":%d,"name":%q,"price":%.2f,"in_stock":%t,"tags":[%q,%q],"at":{"x":%d,"y":%d},"note":null},`
	random := rand.New(rand.NewPCG(1, 1)) //nolint:gosec // Each run is to have the same input.
	words := strings.Fields(sentences[0])
	word := func() string { return words[random.IntN(len(words))] }
	out := []byte(`{"rows":[`)
	for id := 0; len(out) < size; id++ {
		out = fmt.Appendf(out, record, id, word()+" "+word(), 1000*random.Float64(), random.IntN(2) == 0,
			word(), word(), random.IntN(2000), random.IntN(2000)-1000)
	}
	return append(out[:len(out)-1], "]}"...), nil
}
