package vnc

import (
	"context"
	"encoding/binary"
	"errors"
	"image"
	"time"

	"github.com/saucer-mcp/saucer/internal/servers/hardware/line"
)

const (
	encodingRaw         = 0
	encodingTight       = 7
	encodingQuality     = 0xffffffe7 // -25, level 7. PiKVM sets its stream to it for all viewers: 80%
	encodingDesktopSize = 0xffffff21 // -223
	encodingLamps       = 0xfffffefb // -261, QEMU LED State
	encodingFence       = 0xfffffec8 // -312
	messageFence        = 248
	maxResizes          = 3
	rawPixel            = 4
)

// Screenshot returns the screen as it is now.
func (d *Desktop) Screenshot(ctx context.Context) (image.Image, error) {
	var picture image.Image
	err := d.fetch(ctx, func(s *session) { picture = s.screenshot() })
	return picture, err
}

// Check asks for one pixel. A server handles messages in order, so the answer also proves that it
// has taken all earlier input.
func (d *Desktop) Check(ctx context.Context) error {
	return d.fetch(context.WithoutCancel(ctx), (*session).check)
}

func (d *Desktop) fetch(ctx context.Context, look func(*session)) error {
	for range maxResizes {
		s := d.session
		// A half-read update cannot be resumed, so a cancellation ends the connection.
		stop := context.AfterFunc(ctx, func() { _ = s.conn.Close() })
		look(s)
		stop()
		if !s.resized {
			if s.err == nil {
				d.confirm()
			}
			return s.err
		}
		// Servers differ in whether a resize uses up the request. On a new connection no late
		// update can pass for the answer to the next one.
		d.Close()
		if err := d.Open(ctx); err != nil {
			return line.Lost(err)
		}
		d.release()
	}
	return errors.New("the screen keeps changing its size: try again")
}

// setEncodings offers JPEG until the server has shown that it can do without: PiKVM hangs up on a client that does not.
func (s *session) setEncodings(further ...uint32) {
	encodings := append([]uint32{encodingTight, encodingRaw, encodingDesktopSize}, further...)
	if !s.lossless {
		encodings = append(encodings, encodingQuality)
	}
	message := []byte{2, 0, 0, byte(len(encodings))}
	for _, encoding := range encodings {
		message = binary.BigEndian.AppendUint32(message, encoding)
	}
	s.send(message...)
}

func (s *session) check() {
	c := newCanvas(image.Pt(1, 1))
	c.unseen = true
	s.request(c)
	// Only a server that has nothing but video sends a JPEG for one pixel.
	if !s.checked && s.frames == 0 && !s.openBMC {
		s.lossless = true
		s.setEncodings()
	}
	s.checked = true
}

func (s *session) screenshot() *image.RGBA {
	if s.openBMC {
		s.awaitVideo()
	} else if !s.checked {
		s.check()
	}
	c := newCanvas(s.size)
	if s.video.area == c.Rect {
		s.decode(c, s.video)
	} else {
		s.request(c)
	}
	return c.RGBA
}

// going is false once nothing more can be read from this connection.
func (s *session) going() bool { return s.err == nil && !s.resized }

// ask requests the screen's top left part, or what changes in it.
func (s *session) ask(incremental bool, size image.Point) {
	var flag byte
	if incremental {
		flag = 1
	}
	s.send(3, flag, 0, 0, 0, 0, byte(size.X>>8), byte(size.X), byte(size.Y>>8), byte(size.Y))
}

// request asks for the canvas's part of the screen, and reads until all of it has come.
func (s *session) request(c *canvas) {
	s.ask(false, c.Rect.Max)
	for painted := time.Now(); c.missing > 0 && s.going(); {
		// Bells and empty updates must not keep a call, or the shutdown, waiting for ever.
		if time.Since(painted) > 2*line.Patience {
			s.fail(line.LostError{Cause: "the server talks, but sends no picture: check that it has a video signal"})
			break
		}
		before := c.missing
		s.message(c)
		if c.missing < before {
			painted = time.Now()
		}
	}
}

// message reads one, and reports whether it was an update.
func (s *session) message(c *canvas) bool {
	kind := s.u8()
	switch kind {
	case 0:
		s.u8()
		for left := s.u16(); left > 0 && s.going(); left-- {
			s.rectangle(c)
		}
	case 1: // SetColorMapEntries
		s.read(3)
		s.read(6 * s.u16())
	case 2: // Bell
	case 3: // ServerCutText
		s.read(3)
		s.text()
		s.copied = true
	case messageFence:
		s.fence()
	default:
		s.garbled("the unknown message %d", kind)
	}
	return kind == 0
}

func (s *session) rectangle(c *canvas) {
	at, size, encoding := image.Pt(s.u16(), s.u16()), image.Pt(s.u16(), s.u16()), s.u32()
	if s.err != nil {
		return
	}
	switch encoding {
	case encodingDesktopSize:
		s.resized = size != s.size
	case encodingLamps:
		s.lamps, s.hasLamps = s.u8(), true
	case encodingRaw:
		row := make([]byte, rawPixel*size.X)
		for i := range size.Y {
			c.paint(at.X, at.Y+i, s.fill(row), rawPixel)
		}
	case encodingTight:
		s.tight(c, image.Rectangle{Min: at, Max: at.Add(size)})
	default:
		s.garbled("the encoding %d, which was not asked for", int32(encoding))
	}
}
