#include "tests/support/expected.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/file.h>

#include <map>
#include <regex>

#include "recording/file.h"

namespace ctrace::test {
namespace {

// By title, so that a file does not depend on the order in which the tests ran.
using Sections = std::map<std::string, std::string>;

constexpr std::string_view kBeforeTitle = "==> ";
constexpr std::string_view kAfterTitle = " <==";

Sections read_sections(const fs::path& file) {
  Sections sections;
  if (!fs::exists(file)) return sections;
  std::string* text = nullptr;
  for (const std::string& line : lines_of(read_file(file))) {
    if (line.starts_with(kBeforeTitle) && line.ends_with(kAfterTitle)) {
      text =
          &sections[line.substr(kBeforeTitle.size(), line.size() - kBeforeTitle.size() - kAfterTitle.size())];
    } else if (text != nullptr) {
      *text += line + "\n";
    }
  }
  for (auto& [title, body] : sections) {
    if (!body.empty()) body.pop_back();  // the empty line that ends a section
  }
  return sections;
}

void write_section(const fs::path& file, const std::string& title, const std::string& text) {
  const File lock(file, O_RDWR | O_CREAT);  // tests run in parallel
  ASSERT_EQ(flock(lock.descriptor(), LOCK_EX), 0) << file;
  Sections sections = read_sections(file);
  sections[title] = text;
  std::string all;
  for (const auto& [name, body] : sections)
    all.append(kBeforeTitle).append(name).append(kAfterTitle).append("\n").append(body).append("\n");
  write_file(file, all);
}

void replace_all(std::string& text, const std::string& part, const std::string& by) {
  for (size_t at = 0; (at = text.find(part, at)) != std::string::npos; at += by.size())
    text.replace(at, part.size(), by);
}

std::string with_placeholders(std::string text) {
  static const std::regex temporary(R"(<tmp>[A-Za-z0-9]{6})");
  static const std::regex recording_file(R"([^/\s]+-\d+-\d{13}\.rec)");  // host, process id and time
  // The product resolves symbolic links in some paths and not in others.
  const auto replace_folder = [&](const fs::path& folder, const std::string& placeholder) {
    replace_all(text, fs::weakly_canonical(folder), placeholder);
    replace_all(text, folder, placeholder);
  };
  replace_folder(fs::temp_directory_path() / "cupti-trace-test-", "<tmp>");
  // With what follows them, since a stored recording's paths may start as the checkout's does.
  replace_folder(kBuildFolder / "lib", "<build>/lib");
  replace_folder(kBuildFolder / "tests", "<build>/tests");
  replace_folder(kSourceFolder / "tests/recordings", "<source>/tests/recordings");
  if (const char* sanitized = std::getenv("CTRACE_TEST_SANITIZED")) replace_folder(sanitized, "<build>");
  replace_all(text, "\033", "<ESC>");
  replace_all(text, "\r", "<CR>");
  text = std::regex_replace(std::regex_replace(text, temporary, "<tmp>"), recording_file, "<process>.rec");
  return text.empty() || text.ends_with('\n') ? text : text + "<no line break>\n";
}

}  // namespace

bool is_refreshing() { return std::getenv("CTRACE_TEST_REFRESH") != nullptr; }

void expect_text(const std::string& section, const std::string& text, std::source_location caller) {
  const testing::ScopedTrace trace(caller.file_name(), static_cast<int>(caller.line()), section);
  const size_t colon = section.find(": ");
  ASSERT_NE(colon, std::string::npos) << "name a section \"AREA: TITLE\"";
  const fs::path file = kSourceFolder / "tests/expected" / (section.substr(0, colon) + ".txt");
  const std::string title = section.substr(colon + 2);
  const std::string actual = with_placeholders(text);
  if (is_refreshing()) return write_section(file, title, actual);

  const Sections expected = read_sections(file);
  ASSERT_TRUE(expected.contains(title)) << file << " lacks this section; run scripts/refresh-expected.sh\n"
                                        << actual;
  EXPECT_EQ(expected.at(title), actual) << "if the change is meant, run scripts/refresh-expected.sh";
}

void expect_output(const std::string& section, int status, const Outcome& outcome,
                   std::source_location caller) {
  if (outcome.status != status)
    ADD_FAILURE_AT(caller.file_name(), static_cast<int>(caller.line()))
        << section << ": the status is " << outcome.status << ", not " << status;
  expect_text(section, outcome.out + (outcome.err.empty() ? "" : "[stderr]\n" + outcome.err), caller);
}

void expect_error(const std::string& section, const std::function<void()>& action,
                  std::source_location caller) {
  try {
    action();
    ADD_FAILURE_AT(caller.file_name(), static_cast<int>(caller.line())) << section << ": nothing was thrown";
  } catch (const std::runtime_error& error) {
    expect_text(section, std::string(error.what()) + "\n", caller);
  }
}

std::string without_measurements(std::string text) {
  static const std::regex time(R"(\b\d+(\.\d+)? (ns|us|ms|s)\b)");
  static const std::regex pid(R"((pid |when process |cupti-trace\[)\d+)");
  static const std::regex idle(R"(idle for [\d.]+%)");
  static const std::regex padding(R"((\S)  +)");
  text = std::regex_replace(text, time, "<time>");
  text = std::regex_replace(text, idle, "idle for <share>");
  text = std::regex_replace(text, pid, "$1<pid>");
  return std::regex_replace(text, padding, "$1  ");
}

Outcome without_measurements(Outcome outcome) {
  outcome.out = without_measurements(outcome.out);
  outcome.err = without_measurements(outcome.err);
  return outcome;
}

std::string text_of_lines(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text += line + "\n";
  return text;
}

}  // namespace ctrace::test
