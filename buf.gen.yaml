version: v2
plugins:
  - local: protoc-gen-go
    out: proto
    opt: paths=source_relative
