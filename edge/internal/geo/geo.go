// Package geo tells a visitor's country, from a MaxMind DB file or from a CDN's header.
package geo

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"github.com/oschwald/maxminddb-golang/v2"
)

// maxRemembered bounds the decoded records. A country file has a few hundred, a city file far more.
const maxRemembered = 1 << 15

// Country is an ISO 3166-1 alpha-2 code. The zero value is "not known".
type Country [2]byte

// ParseCountry reads a code in either case. CDNs send XX, ZZ or T1 when they cannot tell.
func ParseCountry(text []byte) Country {
	if len(text) != 2 {
		return Country{}
	}
	c := Country{text[0] &^ 0x20, text[1] &^ 0x20} // Upper case.
	if min(c[0], c[1]) < 'A' || max(c[0], c[1]) > 'Z' || c == (Country{'X', 'X'}) || c == (Country{'Z', 'Z'}) {
		return Country{}
	}
	return c
}

func (c Country) String() string {
	if c == (Country{}) {
		return ""
	}
	return string(c[:])
}

// DB looks addresses up. A nil DB knows none. It is not safe for concurrent use.
type DB struct {
	reader   *maxminddb.Reader
	byOffset map[uintptr]Country
}

// Open reads the whole file: a mapped one would crash the process when an update overwrites it.
func Open(path string) (*DB, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the --geoip file: %w", err)
	}
	reader, err := maxminddb.OpenBytes(data)
	if err != nil {
		return nil, fmt.Errorf("the --geoip file %s is not a MaxMind DB (.mmdb; unpack it if it is an archive): %w", path, err)
	}
	db := &DB{reader: reader, byOffset: map[uintptr]Country{}}
	if err := db.checkHasCountries(); err != nil {
		return nil, fmt.Errorf("the --geoip file %s (%s): %w", path, reader.Metadata.DatabaseType, err)
	}
	return db, nil
}

// checkHasCountries catches a file of another kind, with which every click would be "unknown".
func (db *DB) checkHasCountries() error {
	const enough = 10_000
	seen := 0
	for network := range db.reader.Networks() {
		if err := network.Err(); err != nil {
			return err
		}
		if decode(network) != (Country{}) {
			return nil
		}
		seen++
		if seen == enough {
			break
		}
	}
	return errors.New("it has no countries in country.iso_code or country_code")
}

// Lookup finds the country of an address.
func (db *DB) Lookup(address netip.Addr) Country {
	if db == nil || !address.IsValid() {
		return Country{}
	}
	result := db.reader.Lookup(address.Unmap())
	if !result.Found() {
		return Country{}
	}
	country, known := db.byOffset[result.Offset()]
	if !known {
		if len(db.byOffset) == maxRemembered {
			clear(db.byOffset)
		}
		country = decode(result)
		db.byOffset[result.Offset()] = country
	}
	return country
}

// LookupNow is Lookup for a request: slower, but safe for concurrent use.
func (db *DB) LookupNow(address netip.Addr) Country {
	if db == nil || !address.IsValid() {
		return Country{}
	}
	return decode(db.reader.Lookup(address.Unmap()))
}

// ASN finds the network of an address, or 0 if the file has none. Unlike Lookup, it is safe for concurrent use.
func (db *DB) ASN(address netip.Addr) (number uint32) {
	if db == nil || !address.IsValid() {
		return 0
	}
	result := db.reader.Lookup(address.Unmap())
	err := result.DecodePath(&number, "autonomous_system_number")
	if err != nil || number == 0 {
		err = result.DecodePath(&number, "traits", "autonomous_system_number")
	}
	if err == nil && number != 0 {
		return number
	}
	var name string
	_ = result.DecodePath(&name, "asn") // As in "AS64496".
	parsed, _ := strconv.ParseUint(strings.TrimPrefix(name, "AS"), 10, 32)
	return uint32(parsed)
}

func decode(result maxminddb.Result) Country {
	for _, path := range [][]any{{"country", "iso_code"}, {"country_code"}} {
		var code string
		if err := result.DecodePath(&code, path...); err == nil && code != "" {
			return ParseCountry([]byte(code))
		}
	}
	return Country{}
}
