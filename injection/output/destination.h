// Which run this process belongs to, and where its recording goes.
#pragma once

#include <sys/types.h>

#include <filesystem>

#include "options/options.h"
#include "recording/process_records.h"

namespace ctrace::injection {

// The outermost process of our process group that was started with the injection variable; often this one.
// Without the wrapper or a launcher, a run is that process and all below it.
pid_t outermost_injected_process();

record::Process describe_process(const RecordingOptions& options);

// Makes or joins the run's folder, and returns an absolute path in it that no other process will use.
// If the name is another run's, it takes the next free one and says so: a server must never be stopped.
std::filesystem::path choose_file(const RecordingOptions& options, const record::Process& process,
                                  std::string_view ending);

}  // namespace ctrace::injection
