#!/bin/sh
# Copies the Crawler-Detect lists and their licence here, from the Go module that tracks them.
# The module is not imported, because it keeps its lists private and compiles them into a slow regexp.
# Usage: refresh.sh [VERSION]
set -eu
cd "$(dirname "$0")"
module=github.com/x-way/crawlerdetect
version=$(go list -m -f '{{.Version}}' "$module@${1:-latest}")
go mod download "$module@$version"
source=$(go env GOMODCACHE)/$module@$version
for list in crawlers exclusions; do
	awk -F '`' 'NF == 3 { print $2 }' "$source/$list.go" >"$list.txt"
done
{
	echo "The lists in this folder are from Crawler-Detect (https://github.com/JayBizzle/Crawler-Detect),"
	echo "under the MIT licence, Copyright (c) Mark Beech, by way of $module $version:"
	echo
	cat "$source/LICENSE"
} >LICENSE
