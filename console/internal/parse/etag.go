package parse

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

// ETag is the entity tag of a link's version.
func ETag(version uint64) string { return `"` + strconv.FormatUint(version, 10) + `"` }

// firstTag accepts a weak tag, because a compressing proxy makes ours weak, and a bare number,
// because a shell removes the quotes.
var firstTag = regexp.MustCompile(`^(?:(?:W/)?"([^"]*)"|(\d+))[ \t]*(?:,[ \t,]*|$)`)

// IfMatch reads the header. The precondition is nil if any version will do.
func IfMatch(header string) (*pb.Precondition, error) {
	rest := strings.Trim(header, " \t")
	if rest == "" || rest == "*" {
		return nil, nil
	}
	precondition := new(pb.Precondition)
	for rest != "" {
		match := firstTag.FindStringSubmatch(rest)
		if match == nil {
			return nil, problem.New(http.StatusBadRequest, "If-Match", `If-Match must be the link's ETag, such as "3", a list of them, or *`)
		}
		version, err := strconv.ParseUint(match[1]+match[2], 10, 64)
		if err != nil {
			version = 0 // Not a tag of ours, so it matches no version.
		}
		precondition.Versions = append(precondition.Versions, version)
		rest = rest[len(match[0]):]
	}
	return precondition, nil
}
