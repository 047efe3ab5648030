package vnc

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"image"
	"io"
	"net"
	"strings"
	"time"

	"github.com/saucer-mcp/saucer/internal/servers/hardware/line"
)

const (
	maxPixels  = 1 << 26
	readBuffer = 64 << 10
)

// session is one connection. It keeps its first error and then reads zeros, so that its users read
// as a description of the protocol.
type session struct {
	conn net.Conn
	// in and out are conn, or TLS over it.
	in    *bufio.Reader
	out   io.Writer
	size  image.Point
	typed bool
	// copied is set when the server tells of new text in its clipboard.
	copied bool
	err    error

	lockedOut, openBMC         bool
	checked, lossless, resized bool
	streams                    [tightStreams]stream
	// frames counts the JPEGs. video is OpenBMC's last.
	frames int
	video  frame
	mirror mirror

	// What a probe has found.
	lamps               byte
	hasLamps, hasFences bool
	probed, ignoresKeys bool
}

func newSession(conn net.Conn) *session {
	return &session{conn: conn, in: bufio.NewReaderSize(conn, readBuffer), out: conn}
}

func (s *session) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// garbled ends a session whose server has sent something that the protocol does not allow.
func (s *session) garbled(format string, args ...any) {
	s.fail(line.LostError{Cause: "the server sends " + fmt.Sprintf(format, args...)})
}

func (s *session) send(data ...byte) {
	if s.err != nil {
		return
	}
	_ = s.conn.SetWriteDeadline(time.Now().Add(line.Patience)) // a closed connection fails below
	if _, err := s.out.Write(data); err != nil {
		s.fail(line.Lost(err))
	}
}

func (s *session) fill(data []byte) []byte {
	if s.err == nil {
		_ = s.conn.SetReadDeadline(time.Now().Add(line.Patience)) // a closed connection fails below
		if _, err := io.ReadFull(s.in, data); err != nil {
			s.fail(line.Lost(err))
		}
	}
	return data
}

func (s *session) read(n int) []byte { return s.fill(make([]byte, n)) }
func (s *session) u8() byte          { return s.read(1)[0] }
func (s *session) u16() int          { return int(binary.BigEndian.Uint16(s.read(2))) }
func (s *session) u32() uint32       { return binary.BigEndian.Uint32(s.read(4)) }

// text reads a string, and keeps its start.
func (s *session) text() string {
	length := s.u32()
	start := s.read(int(min(length, 200)))
	for left := length - uint32(len(start)); left > 0 && s.err == nil; left -= min(left, 4096) {
		s.read(int(min(left, 4096)))
	}
	return string(start)
}

func (s *session) handshake(host string, login Login) {
	var major, minor int
	if _, err := fmt.Sscanf(string(s.read(12)), "RFB %d.%d\n", &major, &minor); err != nil || major < 3 {
		s.fail(line.LostError{Cause: "what answers is no VNC server: check the port"})
	}
	switch {
	case major > 3 || minor >= 8:
		minor = 8
	case minor != 7:
		minor = 3
	}
	s.send(fmt.Appendf(nil, "RFB 003.%03d\n", minor)...)
	s.authenticate(minor, host, login)

	s.send(1) // shared, so that people who watch stay connected
	s.size = image.Pt(s.u16(), s.u16())
	s.read(16)
	s.openBMC = strings.HasPrefix(s.text(), openBMCName)
	if s.size.X == 0 || s.size.Y == 0 || s.size.X > maxPixels/s.size.Y {
		s.fail(fmt.Errorf("the screen is %d×%d pixels, which is empty or over %d million", s.size.X, s.size.Y, maxPixels/1_000_000))
	}
	// SetPixelFormat: 32 bits, little-endian, true colour, with the bytes in the order of image.RGBA.
	s.send(0, 0, 0, 0, 32, 24, 0, 1, 0, 255, 0, 255, 0, 255, 0, 8, 16, 0, 0, 0)
	s.setEncodings()
}
