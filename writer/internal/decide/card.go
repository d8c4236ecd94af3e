package decide

import (
	"strings"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

const maxCardTitleBytes, maxCardDescriptionBytes, maxCardImageBytes = 256, 1024, 2048

// checkCard returns the card to store, which is nil if all its fields are empty.
func (c Context) checkCard(given *pb.Card) (*pb.Card, error) {
	image, err := c.optionalDestination("card.image_url", strings.TrimSpace(given.GetImageUrl()))
	if err != nil {
		return nil, err
	}
	card := &pb.Card{Title: oneLine(given.GetTitle()), Description: oneLine(given.GetDescription()), ImageUrl: image}
	onTheWeb := strings.HasPrefix(image, "https://") || strings.HasPrefix(image, "http://")
	switch {
	case proto.Size(card) == 0:
		return nil, nil
	case card.GetTitle() == "":
		return nil, problem.Invalid("card.title", "card.title is required, as most chats show no card without one")
	case len(card.GetTitle()) > maxCardTitleBytes:
		return nil, problem.Invalid("card.title", "card.title is longer than the limit of %d bytes", maxCardTitleBytes)
	case len(card.GetDescription()) > maxCardDescriptionBytes:
		return nil, problem.Invalid("card.description", "card.description is longer than the limit of %d bytes", maxCardDescriptionBytes)
	case len(image) > maxCardImageBytes:
		return nil, problem.Invalid("card.image_url", "card.image_url is longer than the limit of %d bytes", maxCardImageBytes)
	case image != "" && !onTheWeb:
		return nil, problem.Invalid("card.image_url", "card.image_url must be an http or https URL")
	}
	return card, nil
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
