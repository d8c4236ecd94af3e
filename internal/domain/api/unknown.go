package api

// UnknownCodeParams pick the unknown codes to list.
type UnknownCodeParams struct {
	Window string `query:"window" default:"7d" doc:"How many days to look back, from 1d to 30d. Days are whole days in UTC, and today comes on top."`
	Domain string `query:"domain" doc:"Only the codes of this short domain. Without it, every domain on which the caller may claim codes."`
}

// UnknownCodeList answers GET /v1/unknown-codes.
type UnknownCodeList struct {
	Codes          []UnknownCode `json:"codes" nullable:"false" doc:"Up to 100 codes, the most asked for first."`
	MissingRegions []string      `json:"missing_regions,omitempty" doc:"The regions that did not answer, whose visits are left out."`
}

// UnknownCode is a code that people asked for, that has no link, and that can be claimed as an alias.
type UnknownCode struct {
	Domain string `json:"domain" doc:"The short domain's host."`
	Code   string `json:"code" doc:"The code, as an alias to claim. It stands for every letter case."`
	Visits int64  `json:"visits" doc:"How often people asked for it. A lower bound: an edge counts an address once a day for each code, and leaves out bots and addresses that ask for many unknown codes."`
}
