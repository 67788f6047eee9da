#!/usr/bin/env bash
# After building the dev preset: rewrites tests/expected, and the examples of output in the manual, from what
# the tests see now. Read the result with `git diff`. If a test fails, tests/expected is left as it was.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
cd "$root"

older=$(mktemp -d)
restore() {
  rm -rf tests/expected
  mv "$older/expected" tests/
  rmdir "$older"
}
# Starting from nothing drops the sections that no test asks for any more.
mv tests/expected "$older/"
trap restore EXIT
mkdir tests/expected

# The tests that need a GPU, Perfetto, Chromium or pytest have no sections.
CTRACE_TEST_REFRESH=1 ctest --preset dev --label-exclude 'gpu|browser|python' --no-tests=error

trap - EXIT
rm -r "$older"
