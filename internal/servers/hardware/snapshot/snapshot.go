// Package snapshot takes screenshots from an HTTP address that returns one picture.
package snapshot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	_ "image/jpeg" // the formats of cameras and capture devices
	_ "image/png"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/saucer-mcp/saucer/internal/servers/hardware/line"
)

const (
	maxBytes  = 32 << 20
	maxPixels = 1 << 26
	timeout   = 15 * time.Second
)

// Camera is a camera or a capture device.
type Camera struct {
	URL, Authorization string

	client http.Client
}

// Open prepares a client that goes through no proxy, and takes the credentials to no other address.
func (c *Camera) Open(context.Context) error {
	c.client = http.Client{
		Transport:     &http.Transport{},
		Timeout:       timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return nil
}

// Close closes the client's connections.
func (c *Camera) Close() { c.client.CloseIdleConnections() }

// Rest does nothing: a camera only looks.
func (*Camera) Rest(context.Context) error { return nil }

// Check fetches a picture, without decoding it.
func (c *Camera) Check(ctx context.Context) error {
	_, err := c.fetch(ctx)
	return err
}

// Screenshot fetches a picture.
func (c *Camera) Screenshot(ctx context.Context) (image.Image, error) {
	data, err := c.fetch(ctx)
	if err != nil {
		return nil, err
	}
	picture, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("the picture is damaged: %w", err)
	}
	return picture, nil
}

// File fetches a picture as the device has encoded it, and tells its size.
func (c *Camera) File(ctx context.Context) ([]byte, image.Point, error) {
	data, err := c.fetch(ctx)
	if err != nil {
		return nil, image.Point{}, err
	}
	header, _, err := image.DecodeConfig(bytes.NewReader(data))
	return data, image.Pt(header.Width, header.Height), err
}

func (c *Camera) fetch(ctx context.Context) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.URL, nil)
	if err != nil {
		return nil, line.Lost(err)
	}
	request.Header.Set("Cache-Control", "no-cache")
	if c.Authorization != "" {
		request.Header.Set("Authorization", c.Authorization)
	}
	response, err := c.client.Do(request)
	if err != nil {
		return nil, line.Lost(err)
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return nil, fmt.Errorf("the answer is %d: set authorizationSecretRef, or SAUCER_SNAPSHOT_AUTHORIZATION, to the header's whole value", status)
	case status != http.StatusOK:
		return nil, fmt.Errorf("the answer is %d %s: check that url is the picture's own address", status, http.StatusText(status))
	case strings.HasPrefix(response.Header.Get("Content-Type"), "multipart/"):
		return nil, errors.New("the answer is a video stream: set url to the address of a single picture")
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, maxBytes+1))
	if err != nil {
		return nil, line.Lost(err)
	}
	switch size, _, err := image.DecodeConfig(bytes.NewReader(data)); {
	case err != nil:
		return nil, errors.New("the answer is neither PNG nor JPEG: check that url is the picture's own address")
	case len(data) > maxBytes, int64(size.Width)*int64(size.Height) > maxPixels:
		return nil, fmt.Errorf("the picture is over %d MiB or %d million pixels: lower its resolution", maxBytes>>20, maxPixels/1_000_000)
	}
	return data, nil
}
