package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"
)

// The most CPU time that the router may take: over a bare proxy's, and with a secret argument over that without.
const argumentBound, imageBound, secretBound = 2, 1.5, 1.3

// payloadRounds bounds the rounds, since each has fifty ways to measure.
const payloadRounds = 5

func init() { parts = append(parts, part{name: "payloads", place: 30, run: (*rig).comparePayloads}) }

// comparePayloads prints the router's CPU time for large arguments and results of unlike kinds.
func (r *rig) comparePayloads(ctx context.Context) error {
	targets, err := r.startCarriers(ctx)
	if err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(inputs))
	var payloads []payload
	for _, name := range names {
		payloads = append(payloads, payload{name, 1 << 20, "argument"})
	}
	payloads = append(payloads, payload{"base64", 2e6, "image"})
	for _, name := range names {
		payloads = append(payloads, payload{name, largeBytes, "result"})
	}

	fmt.Printf("CPU time for a call, and in brackets over the bare proxy's "+
		"(at most %v for an argument, %v for an image).\n"+
		"With a secret argument it is over that without (at most %v for a result). Medians of %d rounds.\n",
		argumentBound, imageBound, secretBound, min(r.rounds, payloadRounds))
	head("Payload", "bare proxy", "`/v1/execute`", "`/mcp`", "`/v1/execute`, secret", "`/mcp`, secret")
	for _, p := range payloads {
		name := fmt.Sprintf("%.1f MiB %s, %s", float64(p.Size)/(1<<20), p.As, p.Input)
		if !r.wants(name) {
			continue
		}
		cpu, err := r.timePayload(ctx, targets, p)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		row(append([]string{name}, p.cells(cpu)...)...)
	}
	peaks := []string{"Peak memory"}
	for _, t := range targets {
		peaks = append(peaks, cell("%.0f MiB", t.process.memory("VmHWM")))
	}
	row(peaks...)
	return nil
}

// startCarriers returns a bare proxy, both doors, and both doors with a secret argument.
func (r *rig) startCarriers(ctx context.Context) (targets []*target, err error) {
	if err := r.install(); err != nil {
		return nil, err
	}
	if r.origin, _, err = r.startSelf("-serve=echo", "-echo="+r.echo); err != nil {
		return nil, err
	}
	proxy, pid, err := r.startSelf("-serve=" + r.origin)
	if err != nil {
		return nil, err
	}
	targets = []*target{{name: "bare proxy", client: client{url: proxy + "/payloads", token: rand.Text()}, process: pid}}
	for _, keys := range []string{"", "secret_arguments: {api_key: sk-7Hq2Lm9XcV4bN8zK1pRt6WyE3uJd}"} {
		for _, door := range []string{"/v1/execute", "/mcp"} {
			t := &target{name: door + " " + keys, client: client{batches: door != "/mcp"}}
			entry := fmt.Sprintf("{namespace: Carrier, type: http, url: '%s/payloads', %s}", r.origin, keys)
			if _, err = r.launch(ctx, t, []string{entry}, nil); err == nil && !t.batches {
				err = t.initialize(ctx)
			}
			if err != nil {
				return nil, err
			}
			targets = append(targets, t)
		}
	}
	return targets, nil
}

// timePayload returns each target's CPU seconds for a call, by round. A first round warms up, and is not counted.
func (r *rig) timePayload(ctx context.Context, targets []*target, p payload) ([][]float64, error) {
	arguments, want, err := p.exchange()
	if err != nil {
		return nil, err
	}
	cpu := make([][]float64, len(targets))
	for round := range 1 + min(r.rounds, payloadRounds) {
		for i, t := range targets {
			before, calls := t.process.cpu(), 0.0
			for began := time.Now(); calls == 0 || time.Since(began) < r.burst; calls++ {
				if err := t.carry(ctx, arguments, want); err != nil {
					return nil, fmt.Errorf("%s: %w", t.name, err)
				}
			}
			time.Sleep(r.burst / 20) // What a call leaves to do in the background counts too.
			if round > 0 {
				cpu[i] = append(cpu[i], (t.process.cpu()-before)/calls)
			}
		}
	}
	return cpu, nil
}

// exchange returns the arguments of a call, and the bytes that its reply must have.
func (p payload) exchange() (arguments, want []byte, err error) {
	value, err := p.value()
	if err != nil {
		return nil, nil, err
	}
	if p.As == "argument" {
		return fmt.Appendf(nil, `{"data":%s}`, value), checksum(value), nil
	}
	arguments, err = json.Marshal(map[string]payload{"give": p})
	return arguments, value[1:], err // In a batch, an image's data has a prefix.
}

func (c *client) carry(ctx context.Context, arguments, want []byte) error {
	format := `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"carry","arguments":%s}}`
	if c.batches {
		format = `{"agent_name":"Bench","commands":[{"call_id":"%d","tool_name":"carry","parameters":%s}]}`
	}
	var reply json.RawMessage
	if _, err := c.post(ctx, fmt.Sprintf(format, lastID.Add(1), arguments), &reply); err != nil {
		return err
	}
	start := bytes.Index(reply, want[:min(len(want), 64)])
	if start < 0 || !bytes.HasPrefix(reply[start:], want) {
		return fmt.Errorf("the reply is wrong: %d bytes, %.200q", len(reply), reply)
	}
	return nil
}

// cells has a cell for each target of startCarriers.
func (p payload) cells(cpu [][]float64) []string {
	judged := func(way, base int, bound float64) string {
		value := ratio(cpu[way], cpu[base])
		text := fmt.Sprintf("%.2f ms (%.2f)", 1e3*median(cpu[way]), value)
		if bound == 0 {
			return text
		}
		return text + ": " + verdict(value <= bound)
	}
	plain := map[string]float64{"argument": argumentBound, "image": imageBound}[p.As]
	secret := map[string]float64{"result": secretBound}[p.As]
	return []string{
		cell("%.2f ms", 1e3*median(cpu[0])),
		judged(1, 0, plain), judged(2, 0, plain), judged(3, 1, secret), judged(4, 2, secret),
	}
}
