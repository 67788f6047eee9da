#include "loading/source_lines.h"

#include <fstream>
#include <set>

#include "model/utf8.h"

namespace ctrace {

namespace fs = std::filesystem;

void add_source_lines(Process& process, Additions& records) {
  constexpr size_t kLongestLine = 300;
  std::map<std::string, std::set<uint32_t>> wanted;
  for (const auto& [id, origin] : process.source.origins) {
    if (origin.frame && process.source_line(*origin.frame).empty())
      wanted[origin.frame->file].insert(origin.frame->line);
    for (const Frame& line : origin.lines) {
      if (process.source_line(line).empty()) wanted[line.file].insert(line.line);
    }
  }
  // Advice points at the calls around a piece of work too.
  std::set<std::pair<StringId, uint32_t>> seen;
  for (const auto& [id, stack] : process.source.stacks.python) {
    for (const record::PythonFrame& raw : stack) {
      if (!seen.emplace(raw.file, raw.line).second) continue;
      if (const Frame frame = python_frame(process.strings, raw);
          is_users(frame) && process.source_line(frame).empty())
        wanted[frame.file].insert(frame.line);
    }
  }
  for (const auto& [file, lines] : wanted) {
    std::error_code error;
    // A file that was edited after the run began may have other lines there.
    if (!fs::is_regular_file(file, error) ||
        std::chrono::file_clock::to_sys(fs::last_write_time(file, error)).time_since_epoch().count() >
            process.identity.epoch)
      continue;
    std::ifstream source(file);
    std::string text;
    for (uint32_t line = 1; line <= *lines.rbegin() && std::getline(source, text); ++line) {
      if (!lines.contains(line)) continue;
      text = shortened(text.erase(0, text.find_first_not_of(" \t")), kLongestLine);
      records.emplace_back(record::SourceLine{
          .file = file, .line = line, .text = process.source.stacks.source_lines[{file, line}] = text});
    }
  }
}

}  // namespace ctrace
