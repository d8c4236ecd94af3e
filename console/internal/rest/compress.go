package rest

import "github.com/klauspost/compress/gzhttp"

// compressed wraps a handler of public files in gzip. Answers that hold secrets stay uncompressed,
// since their size would then give hints of them. zstd is off because its encoders take far more memory.
var compressed, _ = gzhttp.NewWrapper(gzhttp.EnableZstd(false)) // fails only on a bad option
