package office

import (
	"math"
	"time"
)

// cellType is what a number means, by its cell's format. The values are LibreOffice's.
type cellType int

const (
	plainNumber cellType = 0
	date        cellType = 2
	timeOfDay   cellType = 4
	dateAndTime          = date | timeOfDay
	boolean     cellType = 1024
	// anyType is wanted for a text or an empty cell, which no format distorts.
	anyType cellType = -1
)

const (
	secondsPerDay = 24 * 60 * 60
	dateTimeISO   = "2006-01-02T15:04:05"
	// maxDays is past the year 9999.
	maxDays = 3_000_000
)

// cellTypes returns the type of each cell of an area, by row. It asks once for each distinct format.
func (d *document) cellTypes(s sheet, a area) [][]cellType {
	types := make([][]cellType, a.height())
	for i := range types {
		types[i] = make([]cellType, a.width())
	}
	formats := d.model.Call("getNumberFormats")
	for alike := range s.cells(a).Call("getUniqueCellFormatRanges").Each() {
		t := cellType(formats.Call("getByKey", alike.Get("NumberFormat")).Get("Type").Int()) & (dateAndTime | boolean)
		if t == plainNumber {
			continue
		}
		for _, address := range alike.Call("getRangeAddresses").List() {
			part := areaOf(address)
			for row := max(part.top, a.top); row <= min(part.bottom, a.bottom); row++ {
				for column := max(part.left, a.left); column <= min(part.right, a.right); column++ {
					types[row-a.top][column-a.left] = t
				}
			}
		}
	}
	return types
}

// epoch is a workbook's day 0 in Unix time. It is in 1904 for some.
type epoch int64

func (d *document) epoch() epoch {
	day := d.model.Get("NullDate")
	month := time.Month(day.Member(1).Int())
	return epoch(time.Date(day.Member(2).Int(), month, day.Member(0).Int(), 0, 0, 0, 0, time.UTC).Unix())
}

// show returns a cell's number as a boolean, a date or a time in ISO 8601, or as it is.
func (e epoch) show(number float64, t cellType) any {
	switch {
	case t == boolean && (number == 0 || number == 1):
		return number == 1
	case t&dateAndTime == 0 || math.Abs(number) > maxDays:
		return number
	}
	const millisPerDay = secondsPerDay * 1000
	millis := int64(math.Round(number * millisPerDay))
	moment := time.UnixMilli(int64(e)*1000 + millis).UTC()
	switch {
	case t == timeOfDay && (number < 0 || millis >= millisPerDay):
		return number // a duration, in days
	case t == timeOfDay:
		return moment.Format(time.TimeOnly + ".999")
	case t == date && number == math.Trunc(number):
		return moment.Format(time.DateOnly)
	}
	return moment.Format(dateTimeISO + ".999")
}

// parse reads a date or a time in ISO 8601. Other spellings depend on a country, and stay text.
func (e epoch) parse(text string) (number float64, t cellType) {
	if len(text) < len(time.TimeOnly) || text[0] < '0' || text[0] > '9' {
		return 0, plainNumber
	}
	days := func(moment time.Time, since int64) float64 {
		return (float64(moment.Unix()-since) + float64(moment.Nanosecond())/1e9) / secondsPerDay
	}
	if moment, err := time.Parse(time.DateOnly, text); err == nil && moment.Year() >= 1900 {
		return days(moment, int64(e)), date
	}
	for _, layout := range []string{dateTimeISO, time.DateTime} {
		if moment, err := time.Parse(layout, text); err == nil && moment.Year() >= 1900 {
			return days(moment, int64(e)), dateAndTime
		}
	}
	if moment, err := time.Parse(time.TimeOnly, text); err == nil {
		return days(moment, time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC).Unix()), timeOfDay
	}
	return 0, plainNumber
}
