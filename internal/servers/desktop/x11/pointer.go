package x11

import (
	"image"
	"image/draw"

	"github.com/jezek/xgb/xfixes"
	"github.com/jezek/xgb/xproto"
)

// DrawPointer adds the pointer to a picture of the screen, if the display tells what it looks like.
func (d *Display) DrawPointer(picture draw.Image) {
	// xfixes.Init would write to a table that all connections read without a lock.
	const name = "XFIXES"
	extension, err := xproto.QueryExtension(d.conn, uint16(len(name)), name).Reply()
	if err != nil || extension == nil || !extension.Present {
		return
	}
	d.conn.ExtLock.Lock()
	d.conn.Extensions[name] = extension.MajorOpcode
	d.conn.ExtLock.Unlock()
	if _, err := xfixes.QueryVersion(d.conn, 2, 0).Reply(); err != nil {
		return
	}
	cursor, err := xfixes.GetCursorImage(d.conn).Reply()
	if err != nil || cursor == nil {
		return
	}
	corner := image.Pt(int(cursor.X)-int(cursor.Xhot), int(cursor.Y)-int(cursor.Yhot))
	shape := image.NewRGBA(image.Rect(0, 0, int(cursor.Width), int(cursor.Height)).Add(corner))
	for i, argb := range cursor.CursorImage {
		copy(shape.Pix[4*i:], []byte{byte(argb >> 16), byte(argb >> 8), byte(argb), byte(argb >> 24)})
	}
	draw.Draw(picture, shape.Rect, shape, corner, draw.Over)
}
