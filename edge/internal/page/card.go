package page

import (
	_ "embed"
	"html/template"

	pb "waypost/proto"
)

//go:embed card.html
var cardSource string

var cardLayout = template.Must(template.New("card").Parse(cardSource))

// Card is the page of Open Graph tags that a chat previews. It never names the destination.
func Card(card *pb.Card) *Page {
	return &Page{Status: 200, html: execute(cardLayout, card)}
}

// Bytes is the size of the prepared answers.
func (p *Page) Bytes() int { return cap(p.html) + cap(p.text) }
