// Has the Python package turn each process's tables into a folder of Parquet files.
#pragma once

#include "loading/recordings.h"

namespace ctrace::cli {

// `options` are those of `python -m cupti_trace.parquet`. Throws if that fails or is not installed.
void export_parquet(const Recordings& recordings, const std::filesystem::path& folder,
                    const std::vector<std::string>& options);

}  // namespace ctrace::cli
