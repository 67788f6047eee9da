// This process's recording: its file, and all that decides what goes into it.
#pragma once

#include <filesystem>

#include "injection/output/histograms.h"
#include "injection/output/metrics.h"
#include "injection/output/recorder.h"
#include "injection/output/windows.h"
#include "options/options.h"

namespace ctrace::injection {

class Output {
 public:
  explicit Output(RecordingOptions chosen) : options(std::move(chosen)) {}

  // `file_ending` tells a process's files apart. Throws if the file cannot be made.
  void open(std::string_view file_ending);
  // Closes the file, and has the recording finished if this is its last writer.
  void close();

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  const RecordingOptions options;
  Recorder recorder;
  Windows windows{recorder, options.window};
  Histograms histograms{recorder};
  Metrics metrics{recorder, options.metrics};

 private:
  std::filesystem::path folder_;
  std::filesystem::path command_;
};

}  // namespace ctrace::injection
