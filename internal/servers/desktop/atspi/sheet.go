package atspi

import (
	"context"
	"image"
	"slices"
	"strings"

	"github.com/saucer-mcp/saucer/internal/lazy"
)

// maxCells bounds the cells of a sheet that is zoomed far out.
const maxCells = 1500

var cellAddress = lazy.Regexp(`([A-Z]+)(\d+)`)

// isSheet tells the table of a spreadsheet, whose billions of cells are found only by their places.
func (n *Node) isSheet() bool {
	return n.Role == "table" && n.Parent != nil && n.Parent.Role == "document spreadsheet"
}

// InSheet tells a spreadsheet's cell. Until Reread, only its address and its place are known.
func (n *Node) InSheet() bool { return n.Parent != nil && n.Parent.isSheet() }

// SheetInEdit tells that a cell of this one's sheet is being typed in, by the editor beside the table.
func (n *Node) SheetInEdit() bool { return n.InSheet() && n.Parent.Parent.childCount > 1 }

// cellAt returns the cell that now lies where another did, in a later reading of its sheet.
func (b *Bus) cellAt(ctx context.Context, sheet, old *Node) (Ref, error) {
	centre := old.Visible().Min.Add(old.Visible().Max).Div(2)
	return b.childAt(ctx, sheet, sheet.Rect.Min.Add(centre.Sub(old.Parent.Rect.Min)))
}

// cells returns the cells in view, row by row. Calc keeps 7 kB for good each time that it is asked
// for a cell, so they are worked out from one row and one column.
func (b *Bus) cells(ctx context.Context, sheet *Node) ([]*Node, error) {
	ways := []image.Point{{X: 1}, {Y: 1}}
	edges, err := each(ctx, ways, func(ctx context.Context, way image.Point) ([]edgeCell, error) {
		return b.edge(ctx, sheet, way)
	})
	if err != nil {
		return nil, err
	}
	var cells []*Node
	for _, row := range edges[1] {
		if len(cells)+len(edges[0]) > maxCells {
			break
		}
		for _, column := range edges[0] {
			cells = append(cells, &Node{
				Role: "table cell", Name: column.letters + row.digits, Parent: sheet,
				states: sheet.states &^ (focused | selected),
				Rect:   image.Rect(column.rect.Min.X, row.rect.Min.Y, column.rect.Max.X, row.rect.Max.Y),
			})
		}
	}
	return cells, nil
}

type edgeCell struct {
	letters, digits string
	rect            image.Rectangle
}

// edge steps along the last row or column in view, since merged cells are usual in the first.
func (b *Bus) edge(ctx context.Context, sheet *Node, way image.Point) ([]edgeCell, error) {
	const inset = 2
	area := sheet.Rect.Inset(inset)
	at := image.Pt(area.Min.X, area.Max.Y-1)
	if way.Y != 0 {
		at = image.Pt(area.Max.X-1, area.Min.Y)
	}
	var cells []edgeCell
	for at.In(area) && len(cells) < maxChildren {
		ref, err := b.childAt(ctx, sheet, at)
		if err != nil {
			return nil, err
		}
		rect, err := b.extents(ctx, ref)
		if err != nil {
			return nil, err
		}
		name, err := b.name(ctx, ref)
		if err != nil {
			return nil, err
		}
		rect = rect.Add(sheet.shift)
		if address := cellAddress.FindStringSubmatch(name); address != nil {
			cells = append(cells, edgeCell{address[1], address[2], rect})
		}
		rest := rect.Max.Sub(at)
		at = at.Add(way.Mul(max(rest.X*way.X+rest.Y*way.Y, 0) + inset))
	}
	return cells, nil
}

// sheetText returns a line for each row of an expanded sheet, with tabs between the cells.
func (b *Bus) sheetText(ctx context.Context, sheet *Node) (string, error) {
	values, err := each(ctx, sheet.Children, func(ctx context.Context, cell *Node) (string, error) {
		ref, err := b.cellAt(ctx, sheet, cell)
		if err != nil {
			return "", err
		}
		// A merged cell is found at each place that it covers.
		if name, err := b.name(ctx, ref); err != nil || cellAddress.FindString(name) != cell.Name {
			return "", err
		}
		return call[string](ctx, b, ref, "Text.GetText", int32(0), int32(-1))
	})
	if err != nil || len(values) == 0 {
		return "", err
	}
	top := sheet.Children[0].Rect.Min.Y
	width := slices.IndexFunc(sheet.Children, func(cell *Node) bool { return cell.Rect.Min.Y != top })
	if width < 0 {
		width = len(values)
	}
	var text strings.Builder
	for row := range slices.Chunk(values, width) {
		text.WriteString(strings.TrimRight(strings.Join(row, "\t"), "\t") + "\n")
	}
	return text.String(), nil
}
