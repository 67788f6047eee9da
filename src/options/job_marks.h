// Distinguishes a job's folder from that of an earlier job with the same id.
//
// The ranks cannot agree on a new id, so each process that starts ranks leaves an empty file in the folder,
// named after itself and its place in the job. A process that finds another's file in its place belongs to a
// later job.
#pragma once

#include <filesystem>
#include <string_view>

#include "options/launcher.h"

namespace ctrace {

inline constexpr std::string_view kJobMarkPrefix = ".job-";

// Call before looking at the folder's run file, which -f removes before the marks.
bool is_of_earlier_job(const std::filesystem::path& folder, const Job& job);

void leave_mark(const std::filesystem::path& folder, const Job& job);

}  // namespace ctrace
