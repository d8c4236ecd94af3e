// This program links one module, for the notices to report.
package main

import "github.com/spf13/pflag"

func main() { pflag.Parse() }
