// The folder and the trace that a run leaves: naming, replacing and discarding them, without ever touching a
// file of the user's.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <string_view>

#include "cli/commands.h"
#include "options/launcher.h"
#include "options/options.h"

namespace ctrace::cli {

// Added to the name of the copy that `finish` keeps of a damaged file.
inline constexpr std::string_view kDamagedSuffix = ".damaged";
// Locked by the process that waits to export a run without a wrapper.
inline constexpr std::string_view kWaiterFile = ".waiter";

// Creates the run's folder, or joins it, and returns its NAME. Throws if that is taken and cannot be
// replaced.
std::string claim_output(const RunRequest& request, const RecordingOptions& options, const Job& job,
                         pid_t pid);

void discard_if_empty(const std::filesystem::path& folder);

// Removes what a process that was killed while it finished the folder had half written.
void discard_parts(const std::filesystem::path& folder, pid_t writer);

// Where the trace of a folder, or of one file, is or belongs: beside the folder, and not on a foreign file.
std::filesystem::path trace_beside(const std::filesystem::path& recording, std::string_view ending);

}  // namespace ctrace::cli
