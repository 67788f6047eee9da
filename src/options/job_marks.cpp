#include "options/job_marks.h"

#include <fcntl.h>
#include <unistd.h>

#include <functional>

namespace ctrace {
namespace {

std::string start_of_mark(const Job& job) {
  return std::string(kJobMarkPrefix) + std::to_string(std::hash<std::string>()(job.starter)) + "-";
}

}  // namespace

bool is_of_earlier_job(const std::filesystem::path& folder, const Job& job) {
  if (job.starter.empty()) return false;
  const std::string own = start_of_mark(job);
  bool place_is_taken = false;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error); entry != end(entry);
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    // In any place, since torchrun numbers its hosts anew when it restarts the ranks.
    if (name.starts_with(own)) return false;
    place_is_taken |= name.starts_with(kJobMarkPrefix) && name.ends_with("-" + job.place);
  }
  return place_is_taken;
}

void leave_mark(const std::filesystem::path& folder, const Job& job) {
  if (job.starter.empty()) return;
  const std::filesystem::path mark = folder / (start_of_mark(job) + job.place);
  if (const int file = open(mark.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666); file >= 0) close(file);
}

}  // namespace ctrace
