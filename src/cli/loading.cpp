#include "cli/loading.h"

#include <algorithm>
#include <deque>

#include "cli/console.h"
#include "cli/progress_bar.h"

namespace ctrace::cli {

namespace fs = std::filesystem;

Loaded& load_part(std::span<const fs::path> recordings, const std::vector<std::string>& user_code) {
  static auto* const all = new std::deque<Loaded>;
  ProgressBar bar("reading");
  return all->emplace_back(load_recordings(recordings, user_code, bar.progress()));
}

void say_unmatched(const std::vector<std::string>& user_code, const std::vector<const Trace*>& parts) {
  for (const std::string& pattern : user_code) {
    if (std::ranges::none_of(parts, [&](const Trace* part) { return some_frame_matches(*part, pattern); }))
      say("--user-code " + pattern + " matches no path in the recorded stacks, and has no effect");
  }
}

Loaded& load(std::span<const fs::path> recordings, const std::vector<std::string>& user_code) {
  Loaded& loaded = load_part(recordings, user_code);
  say_unmatched(user_code, {&loaded.trace});
  return loaded;
}

}  // namespace ctrace::cli
