// Compares whole texts with the sections of tests/expected/*.txt, which scripts/refresh-expected.sh writes.
//
// A section is named "AREA: TITLE", and stands in AREA.txt under the line "==> TITLE <==". Temporary folders,
// the source and build folders, and the names of live recording files are replaced by placeholders.
#pragma once

#include <functional>
#include <source_location>
#include <string>

#include "tests/support/subprocess.h"

namespace ctrace::test {

// Whether CTRACE_TEST_REFRESH is set: expected texts are then written instead of compared.
bool is_refreshing();

void expect_text(const std::string& section, const std::string& text,
                 std::source_location caller = std::source_location::current());

// Both streams of a command. The status stands in the test, so that no refresh can change it.
void expect_output(const std::string& section, int status, const Outcome& outcome,
                   std::source_location caller = std::source_location::current());

// The message of the std::runtime_error that `action` must throw.
void expect_error(const std::string& section, const std::function<void()>& action,
                  std::source_location caller = std::source_location::current());

// Replaces the times and process ids of a live run, and the padding of tables, which follows from them. Not
// for stored or synthetic recordings, whose figures are to be compared.
std::string without_measurements(std::string text);
Outcome without_measurements(Outcome outcome);

// Each line with its line break.
std::string text_of_lines(const std::vector<std::string>& lines);

}  // namespace ctrace::test
