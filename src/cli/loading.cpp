#include "cli/loading.h"

#include <algorithm>
#include <deque>

#include "cli/console.h"
#include "cli/progress_bar.h"

namespace ctrace::cli {

namespace fs = std::filesystem;

Recordings& open_recordings(std::span<const fs::path> recordings, const std::vector<std::string>& user_code,
                            uint64_t memory) {
  static auto* const all = new std::deque<Recordings>;
  return all->emplace_back(recordings, LoadChoice{.user_code = user_code, .memory = memory});
}

const Trace& load_whole(Recordings& recordings) {
  ProgressBar bar("reading");
  recordings.load_whole(bar.progress());
  return recordings.trace();
}

void say_unmatched(const std::vector<std::string>& user_code, const std::vector<const Recordings*>& all) {
  for (const std::string& pattern : user_code) {
    if (std::ranges::none_of(all, [&](const Recordings* one) { return one->matched().contains(pattern); }))
      say("--user-code " + pattern + " matches no path in the recorded stacks, and has no effect");
  }
}

const Trace& load(std::span<const fs::path> recordings, const std::vector<std::string>& user_code) {
  Recordings& opened = open_recordings(recordings, user_code);
  const Trace& trace = load_whole(opened);
  say_unmatched(user_code, {&opened});
  return trace;
}

void read_into(Recordings& recordings, TraceDiagnosis* diagnosis, Overview* overview,
               const std::function<void(ProcessReader&)>& then) {
  ProgressBar bar("reading");
  recordings.read(
      [&](ProcessReader& reader) {
        ProcessDiagnosis own_diagnosis;
        Overview own_overview;
        reader.for_each_part([&](const Process& part) {
          if (diagnosis != nullptr) own_diagnosis.add(part);
          if (overview != nullptr) own_overview.add(part, reader.process());
        });
        if (then) then(reader);
        reader.wait_for_earlier();
        if (diagnosis != nullptr && diagnosis->add(std::move(own_diagnosis))) reader.keep_source();
        if (overview != nullptr) overview->add(std::move(own_overview));
      },
      bar.progress());
}

}  // namespace ctrace::cli
