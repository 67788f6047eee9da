// Loads recordings for a command, with a progress bar and warnings.
#pragma once

#include <span>

#include "analysis/findings/diagnosis.h"
#include "analysis/overview.h"
#include "loading/recordings.h"

namespace ctrace::cli {

// The result lives until the process ends: freeing millions of nodes one by one takes seconds.
Recordings& open_recordings(std::span<const std::filesystem::path> recordings,
                            const std::vector<std::string>& user_code, uint64_t memory = kUsualMemory);
const Trace& load_whole(Recordings& recordings);
// Warns of each --user-code pattern that matches in none of the recordings.
void say_unmatched(const std::vector<std::string>& user_code, const std::vector<const Recordings*>& all);

// The three functions above, in one call.
const Trace& load(std::span<const std::filesystem::path> recordings,
                  const std::vector<std::string>& user_code);

// Reads a process at a time, and adds it to `diagnosis` and `overview` unless they are null. `then` is called
// for each process, on the thread that read it.
void read_into(Recordings& recordings, TraceDiagnosis* diagnosis, Overview* overview,
               const std::function<void(ProcessReader& reader)>& then = {});

}  // namespace ctrace::cli
