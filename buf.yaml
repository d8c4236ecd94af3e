version: v2
modules:
  - path: proto
lint:
  use: [STANDARD]
  # One flat folder keeps the generated package at waypost/proto.
  except: [PACKAGE_DIRECTORY_MATCH]
breaking:
  # The generated Go names are promised too.
  use: [PACKAGE]
