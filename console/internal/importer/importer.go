// Package importer takes an uploaded file's rows to the service, many at once, and reports as it goes.
// A file is refused as a whole only before anything has changed.
package importer

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"waypost/console/internal/importfile"
	"waypost/console/internal/scratch"
	"waypost/console/internal/service"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/budget"
	"waypost/internal/domain/link"
	"waypost/internal/domain/password"
	"waypost/internal/domain/problem"
)

const (
	maxFileBytes = 2 << 30
	// importingOwners is how many owners can use all their slots at once. With maxFileBytes, it bounds the disk.
	importingOwners = 8
	maxWaiting      = 32
	slotPatience    = 10 * time.Minute
	// leastDiskBytes is what a small upload counts as, so that an owner has few of them.
	leastDiskBytes = maxFileBytes / maxWaiting
	// receiveTime is the processor time that a byte takes to arrive, roughly.
	receiveTime = time.Nanosecond
	// readingSavings lets an ordinary file be read at full speed.
	readingSavings = 20 * time.Second
)

var errTooLarge = problem.New(http.StatusRequestEntityTooLarge, "body", "the file is larger than the limit of 2 GiB: split it")

// Params are those of POST /v1/import.
type Params struct {
	api.ImportParams
	AcceptWarnings bool `query:"accept_warnings" doc:"Import although a column that seems to matter is not read. A dry run lists the warnings."`
	AllRows        bool `query:"all_rows" doc:"Report every row, as a dry run does, and not only those that have a cause."`
}

// Importer bounds the imports of one console.
type Importer struct {
	service *service.Service
	// An import holds disk from its first byte, and a slot once its file has arrived.
	// checks bounds the files that are being checked while their owner's slots are taken.
	disk, checks, slots *budget.Queue
	reading             *budget.Rate
	passwords           *password.Hasher
}

// New makes an importer.
func New(s *service.Service, budgets *budget.Budgets) *Importer {
	return &Importer{
		disk:      budgets.Queue(budget.ImportDisk, importingOwners, maxWaiting),
		checks:    budgets.Queue(budget.Imports, importingOwners, maxWaiting),
		service:   s,
		slots:     budgets.Queue(budget.Imports, importingOwners, maxWaiting),
		reading:   budgets.Rate(budget.RequestTime, readingSavings),
		passwords: password.New(budgets),
	}
}

// Open receives and checks a file of a stated length, or -1, and waits for its turn. The caller must Close the job.
func (im *Importer) Open(ctx context.Context, who access.Principal, params Params, body io.Reader, length int64) (*Job, error) {
	links, err := im.service.NewImport(who, service.ImportOptions{
		Owner: params.Owner, DryRun: params.DryRun, Update: params.Update, Passwords: im.passwords,
	})
	if err != nil {
		return nil, err
	}
	fallback, err := im.service.DomainForNewLinks(ctx, who, params.Owner, params.Domain)
	if err != nil {
		return nil, err
	}
	zone, err := time.LoadLocation(params.TZ)
	if err != nil || params.TZ == "Local" {
		return nil, problem.Invalid("tz", "tz %.64q is no IANA time zone, such as Europe/Berlin", params.TZ)
	}
	if length > maxFileBytes {
		return nil, errTooLarge
	}
	job := &Job{importer: im, who: who, links: links, params: params, pacer: newPacer(ctx, im.reading, who.Owner)}
	opened := false
	defer func() {
		if !opened { // Also after a panic in a file's reader.
			job.Close()
		}
	}()
	if err := job.receive(ctx, body, length); err != nil {
		return nil, err
	}
	if err := job.awaitSlot(ctx, zone, fallback); err != nil {
		return nil, err
	}
	if err := job.openFile(zone, fallback); err != nil {
		return nil, err
	}
	opened = true
	return job, nil
}

func (j *Job) enter(ctx context.Context, queue *budget.Queue, size int) (leave func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, slotPatience)
	defer cancel()
	leave, err = queue.Enter(ctx, j.who.Owner, size)
	if err == nil {
		j.held = append(j.held, leave)
	}
	return leave, err
}

// awaitSlot refuses a bad file at once, even behind the owner's other imports.
func (j *Job) awaitSlot(ctx context.Context, zone *time.Location, fallback string) error {
	if j.importer.slots.Entries(j.who.Owner) > 0 {
		leave, err := j.enter(ctx, j.importer.checks, 1)
		if err != nil {
			return err
		}
		if err := j.openFile(zone, fallback); err != nil {
			return err
		}
		j.closeFile() // An open workbook can take a gigabyte of disk.
		leave()
	}
	_, err := j.enter(ctx, j.importer.slots, 1)
	return err
}

func (j *Job) openFile(zone *time.Location, fallback string) (err error) {
	j.file, err = importfile.Open(j.upload.File, importfile.Options{
		Columns: j.params.Columns, DateOrder: j.params.DateOrder, Zone: zone, Encoding: j.params.Encoding, Sheet: j.params.Sheet,
		Pace: j.pacer.pace,
	})
	if err != nil {
		return err
	}
	j.summary = api.ImportSummary{
		Layout: j.file.Layout, Columns: map[string]string{}, DryRun: j.params.DryRun, Rows: j.file.Rows,
		Domains: map[string]string{}, Notes: append([]string{}, j.file.Notes...), Warnings: j.file.Warnings,
	}
	maps.Copy(j.summary.Columns, j.file.Columns)
	if err := j.placeHosts(fallback); err != nil {
		return err
	}
	if len(j.file.Warnings) > 0 && !j.params.DryRun && !j.params.AcceptWarnings {
		return problem.Invalid("accept_warnings", "nothing was imported. %s Or import the file as it is, with accept_warnings=true",
			strings.Join(j.file.Warnings, " "))
	}
	return nil
}

// receive keeps the upload in a temporary file, since it is read more than once.
func (j *Job) receive(ctx context.Context, body io.Reader, length int64) (err error) {
	if length < 0 {
		length = maxFileBytes
	}
	if _, err := j.enter(ctx, j.importer.disk, int(max(length, leastDiskBytes))); err != nil {
		return err
	}
	if err := j.pacer.settle(); err != nil { // Earlier uploads can have left a debt.
		return err
	}
	j.upload, err = scratch.New()
	if err != nil {
		return err
	}
	size, err := io.Copy(j.upload.File, io.LimitReader(body, maxFileBytes+1))
	j.importer.reading.Charge(j.who.Owner, int(size)*int(receiveTime))
	if failure, onDisk := errors.AsType[*fs.PathError](err); onDisk {
		return problem.Unavailable("the server cannot keep the file in its temporary folder: %v", failure.Err)
	}
	if err != nil {
		return err
	}
	if size > maxFileBytes {
		return errTooLarge
	}
	return nil
}

// placeHosts picks a domain for each host in the file: its own if it is registered, or else the
// fallback. Two hosts share the fallback only if the caller allows it, since their codes can clash.
func (j *Job) placeHosts(fallback string) error {
	s := j.importer.service
	if j.file.Own && !j.file.Pulled && j.params.Domain == "" {
		fallback = link.DefaultDomain // An export names every other domain, so its links return to where they were.
	}
	j.domains = map[string]string{}
	var onFallback []string
	anyUnregistered := false
	for _, host := range slices.Sorted(maps.Keys(j.file.Hosts)) {
		domain, served := s.ServedDomain(host)
		if host == "" || !served {
			domain = fallback
		}
		if host != "" && !served {
			anyUnregistered = true
		}
		if domain == fallback && (host != "" || j.file.Own) {
			onFallback = append(onFallback, cmp.Or(host, "the default domain"))
		}
		if err := j.links.CheckDomain(domain); err != nil {
			return err
		}
		j.domains[host] = domain
		j.summary.Domains[host] = s.HostOf(domain)
	}
	if anyUnregistered && len(onFallback) > 1 && !j.params.Merge {
		return problem.Invalid("merge", "the codes of several hosts (%.500s) would all land on %s: register each as a domain, or allow it with merge=true",
			strings.Join(onFallback, ", "), s.HostOf(fallback))
	}
	return nil
}

// Close removes the upload and frees its slot.
func (j *Job) Close() {
	j.closeFile()
	j.upload.Discard()
	j.codes.discard()
	j.codeless.discard()
	for _, leave := range j.held {
		leave()
	}
}

func (j *Job) closeFile() {
	if j.file != nil {
		j.file.Close()
		j.file = nil
	}
}
