package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

const minImportRate = 2000

// measureImport uses the embedded default, so the memory is that of the importer with every role and NATS.
func measureImport(ctx context.Context, s *session) (rows []row, err error) {
	var peaks [2]float64
	for i, links := range []int{s.links / 10, s.links} {
		rate, peak, err := s.importOnce(ctx, links)
		if err != nil {
			return rows, err
		}
		peaks[i] = float64(peak >> 20)
		rows = append(rows, row{
			what: fmt.Sprintf("Links imported a second, of %s", grouped(links)), figure: grouped(rate),
			target: "≥ " + grouped(minImportRate), met: rate >= minImportRate,
		})
	}
	mebibytes := func(n float64) string { return fmt.Sprintf("%.0f MiB", n) }
	memory := compared("The importer's peak memory, against a tenth of the rows", mebibytes, peaks[1], peaks[0])
	return append(rows, memory.withTarget("≤ 1.25×", peaks[1] <= 1.25*peaks[0])), nil
}

func (s *session) importOnce(ctx context.Context, links int) (rate float64, peak int64, err error) {
	system, err := s.serve(rig.Options{})
	if err != nil {
		return 0, 0, err
	}
	defer func() { err = errors.Join(err, system.Close()) }()
	progress("  importing %s rows into %s", grouped(links), system.OpsURL)
	peakResident := watchResident(ctx, system.Process)
	began := time.Now()
	summary, err := system.Admin().Import(ctx, importRows(links), func(api.ImportLine) {})
	took := time.Since(began)
	peak = peakResident()
	if err == nil && summary.Created != uint64(links) {
		err = fmt.Errorf("the import ended with %+v", summary)
	}
	return float64(links) / took.Seconds(), peak, err
}

func importedCode(row int) string { return fmt.Sprintf("%08x", uint32(row)*0x9e3779b1) }

// importRows is an export with scattered codes, and a link made every minute.
func importRows(count int) io.Reader {
	file, writer := io.Pipe()
	go func() {
		out := bufio.NewWriter(writer)
		_, _ = fmt.Fprintln(out, "createdAt,shortCode,longUrl,title,tags,visits")
		for i := range count {
			_, _ = fmt.Fprintf(out, "%s,%s,%s&item=%d,Offer %[4]d,promo|tag%d,%d\n",
				time.Date(2024, 1, 1, 0, i, 0, 0, time.UTC).Format(time.RFC3339), importedCode(i), destination, i, i%100, i%1000)
		}
		_ = writer.CloseWithError(out.Flush())
	}()
	return file
}
