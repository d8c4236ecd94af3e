package api

import "time"

// NewConversion is the body of POST /v1/conversions.
type NewConversion struct {
	Click    string `json:"click" doc:"The value of wp_click that the visitor arrived with."`
	Event    string `json:"event" doc:"What happened: up to 64 letters, digits, spaces and _ - . : /" example:"signup"`
	ID       string `json:"id" doc:"Your own id for it, of up to 128 bytes. The same owner, event and id count once." example:"order-17"`
	Amount   *int64 `json:"amount,omitempty" doc:"What it was worth, in the currency's minor unit, such as cents." example:"1990"`
	Currency string `json:"currency,omitempty" doc:"The amount's ISO 4217 code." example:"EUR"`
}

// AcceptedConversion answers POST /v1/conversions. A repeated report gets the same answer as a new one.
type AcceptedConversion struct {
	Code
	ClickedAt time.Time `json:"clicked_at" doc:"When the link was clicked. The conversion counts at this time."`
}

// ConversionSum adds up the conversions of one event.
type ConversionSum struct {
	Event             string           `json:"event" doc:"The event's name. other holds the events that are not listed."`
	Count             uint64           `json:"count" doc:"How many were reported. It is never an estimate."`
	Rate              *float64         `json:"rate" doc:"count divided by people's clicks, so 0.05 is 5%. A click can convert more than once. Null without clicks."`
	Amounts           map[string]int64 `json:"amounts" doc:"The sums by ISO 4217 code, each in its currency's minor unit."`
	OmittedCurrencies uint32           `json:"omitted_currencies,omitempty" doc:"How many rarer currencies amounts leaves out. It holds up to 50, or 5 in a list."`
}
