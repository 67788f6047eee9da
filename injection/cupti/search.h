// Where libcupti may be. LD_LIBRARY_PATH is never changed: all copies of one major version share a name,
// and an older one loaded first breaks `import torch`.
#pragma once

#include <string>
#include <vector>

namespace ctrace::injection {

// The path of a libcupti that is already in the process, or "".
std::string loaded_cupti();

// What to give dlopen, best first: the program's own environment comes before the system's toolkits.
std::vector<std::string> cupti_candidates(int newest_major);

}  // namespace ctrace::injection
