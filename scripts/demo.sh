#!/usr/bin/env bash
# Builds cupti-trace and traces examples/branches.cu into build/demo.json.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

build release demo
cd "$root"
command=build/release/bin/cupti-trace
example=build/release/examples/branches

say "looking for a GPU"
if "$command" doctor && [[ -x $example ]]; then
  say "tracing $example"
  "$command" run -f -o build/demo "$example"
else
  say "no GPU can be used here, or there is no nvcc: exporting a recording that the example left on a real GPU"
  rm -rf build/demo.ctrace
  cp -r tests/recordings/example.ctrace build/demo.ctrace
  "$command" finish --export=json build/demo.ctrace
fi
