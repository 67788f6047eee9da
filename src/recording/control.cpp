#include "recording/control.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <string>

#include "recording/file.h"

namespace ctrace {
namespace {

constexpr std::array<std::string_view, 3> kWords = {"start", "stop", "nodes"};

}  // namespace

uint64_t append_request(const std::filesystem::path& folder, const ControlRequest& request) {
  const File file(folder / kControlFile, O_WRONLY | O_CREAT | O_APPEND);
  const std::string line =
      std::string(kWords.at(number(request.kind))) + " " + std::to_string(request.duration) + "\n";
  if (write(file.descriptor(), line.data(), line.size()) != std::ssize(line))
    throw_file_error("write", file.path(), errno);
  return static_cast<uint64_t>(lseek(file.descriptor(), 0, SEEK_CUR));
}

std::vector<ControlRequest> read_requests(const std::filesystem::path& folder, uint64_t& position) {
  constexpr uint64_t kMostAtOnce = 1U << 20U;
  std::error_code error;
  const uint64_t size = std::filesystem::file_size(folder / kControlFile, error);
  if (error || size <= position) return {};
  const std::string text =
      File(folder / kControlFile, O_RDONLY).read_at(position, std::min(size - position, kMostAtOnce));
  std::vector<ControlRequest> requests;
  for (size_t start = 0, end = 0; (end = text.find('\n', start)) != std::string::npos; start = end + 1) {
    const std::string_view line = std::string_view(text).substr(start, end - start);
    position += line.size() + 1;
    const auto* word = std::ranges::find(kWords, line.substr(0, line.find(' ')));
    if (word == kWords.end()) continue;
    ControlRequest& request = requests.emplace_back(
        ControlRequest{.kind = static_cast<ControlRequest::Kind>(word - kWords.begin())});
    std::from_chars(line.begin() + std::min(word->size() + 1, line.size()), line.end(), request.duration);
  }
  return requests;
}

}  // namespace ctrace
