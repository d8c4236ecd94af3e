package clicks

import "waypost/internal/domain/dimension"

// Dimension is the name under which package ingest knows a dimension.ID.
type Dimension = dimension.ID

// The dimensions that package ingest decodes.
const (
	Country     = dimension.Country
	Referrer    = dimension.Referrer
	Device      = dimension.Device
	Browser     = dimension.Browser
	OS          = dimension.OS
	Region      = dimension.Region
	UTMSource   = dimension.UTMSource
	UTMMedium   = dimension.UTMMedium
	UTMCampaign = dimension.UTMCampaign
	Trigger     = dimension.Trigger
	Variant     = dimension.Variant
)

// DimensionNames holds each dimension's name.
var DimensionNames = Values(dimension.Names())
