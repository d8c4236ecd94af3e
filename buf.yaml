version: v2
modules:
  - path: proto
lint:
  use: [STANDARD]
  # One flat folder keeps the generated package at waypost/proto.
  except: [PACKAGE_DIRECTORY_MATCH]
breaking:
  use: [WIRE]
