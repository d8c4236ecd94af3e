package api

// WarningHeader is the field of an answer that says why its QR codes may not scan.
const WarningHeader = "X-Waypost-Warning"

// QRParams say how QR codes are drawn.
type QRParams struct {
	Size       int    `query:"size" minimum:"64" maximum:"4096" default:"512" doc:"In pixels."`
	Color      string `query:"color" default:"000000" doc:"The code's colour, as hexadecimal RRGGBB. If the code may not scan, for this or another reason, the answer's X-Waypost-Warning header says why."`
	Background string `query:"background" default:"ffffff" doc:"The background's colour, as hexadecimal RRGGBB."`
	Margin     int    `query:"margin" minimum:"0" maximum:"32" default:"4" doc:"In modules, the code's squares."`
	Level      string `query:"level" enum:"L,M,Q,H" default:"M" doc:"Error correction: the code survives the loss of about 7, 15, 25 or 30%."`
}
