// Package regions reads and writes the one file that all regions share: the cluster secret, and
// each region's name, id and addresses.
package regions

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"waypost/internal/base/atomicfile"
	"waypost/internal/base/flagsource"
	"waypost/internal/domain/secret"
	"waypost/internal/domain/snowflake"
	"waypost/internal/logs/mesh"
)

// DefaultPort is where a region listens for its peers, unless its address names another.
const DefaultPort = "7422"

const header = "# Waypost's regions. Every region needs this same file. Keep it private: it holds the cluster secret.\n"

var (
	regionName = regexp.MustCompile(`^[a-z][a-z0-9-]{0,31}$`)
	hostName   = regexp.MustCompile(`^[A-Za-z0-9._:-]+$`)
)

// File is the regions file.
type File struct {
	Secret string `toml:"secret"`
	// Plaintext turns TLS between regions off, for a network that is private already.
	Plaintext bool     `toml:"plaintext,omitempty"`
	Regions   []Region `toml:"region"`
}

// Region is one entry. Region 0 is the default domain's home.
type Region struct {
	Name string `toml:"name"`
	ID   uint32 `toml:"id"`
	// Peers are the addresses at which other regions reach this one's NATS servers.
	Peers []string `toml:"peers,omitempty"`
	// RetiredTo names the region that has taken over this one's logs.
	RetiredTo string `toml:"retired_to,omitempty"`
}

// Load reads and checks a file.
func Load(path string) (*File, error) {
	text, err := flagsource.ReadText(path)
	var file *File
	if err == nil {
		file, err = Parse(text)
	}
	if err != nil {
		return nil, fmt.Errorf("the regions file %s: %w", path, err)
	}
	return file, nil
}

// Parse reads and checks a file's text.
func Parse(text []byte) (*File, error) {
	file := new(File)
	if err := flagsource.DecodeTOML(toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields(), file); err != nil {
		return nil, err
	}
	return file, file.check()
}

// Save checks the file and writes it for its owner alone.
func (f *File) Save(path string) error {
	text, err := f.Text()
	if err != nil {
		return err
	}
	return atomicfile.Write(path, text)
}

// Text checks the file and spells it out, with the secret.
func (f *File) Text() ([]byte, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	text, err := toml.Marshal(f)
	return append([]byte(header), text...), err
}

func (f *File) check() error {
	if _, err := secret.Parse(f.Secret); err != nil {
		return err
	}
	slices.SortStableFunc(f.Regions, func(a, b Region) int { return cmp.Compare(a.ID, b.ID) })
	if len(f.Regions) == 0 || f.Regions[0].ID != 0 {
		return errors.New("it needs a [[region]] with id 0, the home of the default domain")
	}
	owners := map[string]string{}
	for i := range f.Regions {
		region := &f.Regions[i]
		if err := f.checkRegion(region); err != nil {
			return fmt.Errorf("region %.40q: %w", region.Name, err)
		}
		for _, claim := range append([]string{fmt.Sprint("id ", region.ID), "name " + region.Name}, addressClaims(region.Peers)...) {
			if other, taken := owners[claim]; taken {
				return fmt.Errorf("the regions %s and %s both have the %s, which must be unique", other, region.Name, claim)
			}
			owners[claim] = region.Name
		}
	}
	return nil
}

func addressClaims(peers []string) (claims []string) {
	for _, peer := range peers {
		claims = append(claims, "address "+peer)
	}
	return claims
}

func (f *File) checkRegion(region *Region) error {
	switch host := f.find(region.RetiredTo); {
	case !regionName.MatchString(region.Name):
		return errors.New("a name is up to 32 lower-case letters, digits and -, and begins with a letter")
	case region.ID >= snowflake.Regions:
		return fmt.Errorf("ids go from 0 to %d", snowflake.Regions-1)
	case region.RetiredTo != "" && (host == nil || host.RetiredTo != ""):
		return fmt.Errorf("it is retired to %.40q, which is not a live region", region.RetiredTo)
	case region.RetiredTo == "" && len(region.Peers) == 0:
		return errors.New("it has no address")
	}
	for i, peer := range region.Peers {
		host, port, err := net.SplitHostPort(strings.TrimSpace(peer))
		if err != nil {
			host, port = strings.Trim(peer, "[] "), DefaultPort
		}
		if number, _ := strconv.ParseUint(port, 10, 32); number == 0 || number > 65535 || !hostName.MatchString(host) ||
			strings.Contains(host, ":") && net.ParseIP(host) == nil {
			return fmt.Errorf("the address %.80q is not HOST or HOST:PORT", peer)
		}
		region.Peers[i] = net.JoinHostPort(host, port)
	}
	return nil
}

func (f *File) find(name string) *Region {
	if i := slices.IndexFunc(f.Regions, func(r Region) bool { return r.Name == name }); i >= 0 {
		return &f.Regions[i]
	}
	return nil
}

func (f *File) live(name string) (*Region, error) {
	region := f.find(name)
	if region == nil {
		var names []string
		for _, region := range f.Regions {
			names = append(names, region.Name)
		}
		return nil, fmt.Errorf("there is no region %q: the file has %s", name, strings.Join(names, ", "))
	}
	if region.RetiredTo != "" {
		return nil, fmt.Errorf("the region %s is retired, and its logs are in %s", name, region.RetiredTo)
	}
	return region, nil
}

// Add takes NAME=ADDRESS,ADDRESS... and gives the region the next id. Ids are never used again.
func (f *File) Add(entry string) error {
	name, peers, ok := strings.Cut(entry, "=")
	if !ok {
		return fmt.Errorf("write a region as NAME=HOST[:PORT], such as eu=eu.example, not %.80q", entry)
	}
	region := Region{Name: name, Peers: strings.Split(peers, ",")}
	if len(f.Regions) > 0 {
		region.ID = f.Regions[len(f.Regions)-1].ID + 1
	}
	f.Regions = append(f.Regions, region)
	return f.check()
}

// Retire moves a region's logs, and those that it had taken over, to another.
func (f *File) Retire(name, to string) error {
	retiring, err := f.live(name)
	if err != nil {
		return err
	}
	if _, err := f.live(to); err != nil || name == to {
		return cmp.Or(err, errors.New("a region cannot be retired to itself"))
	}
	retiring.Peers = nil
	retiring.RetiredTo = to
	for i := range f.Regions {
		if f.Regions[i].RetiredTo == name {
			f.Regions[i].RetiredTo = to
		}
	}
	return nil
}

// Root is the cluster secret.
func (f *File) Root() secret.Root {
	root, _ := secret.Parse(f.Secret) // Checked on loading.
	return root
}

// Topology is the file as one region sees it.
func (f *File) Topology(local string) (mesh.Topology, error) {
	own, err := f.live(local)
	if err != nil {
		return mesh.Topology{}, err
	}
	topology := mesh.Topology{Local: own.ID, Plaintext: f.Plaintext}
	for _, region := range f.Regions {
		host := f.find(cmp.Or(region.RetiredTo, region.Name))
		topology.Regions = append(topology.Regions, mesh.Region{ID: region.ID, Name: region.Name, Host: host.ID, Peers: host.Peers})
	}
	return topology, nil
}
