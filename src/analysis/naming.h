// What graphs, nodes and GPU work are called, the same in every output.
#pragma once

#include <string>

#include "model/process.h"

namespace ctrace {

std::string graph_label(const Process& process, GraphId graph);
// "layer 3 / attention"
std::string ranges_text(const Process& process, const Origin& origin);
// A kernel's name, or the type with what sets the node apart: "memset 4 KiB".
std::string node_label(const Process& process, const NodeParams& params);
// PyTorch's names: "Memcpy HtoD (Pinned -> Device)".
std::string work_label(const Process& process, const Work& work);
// "device allocation 3 + 256"
std::string place_in(const Allocation& allocation, Address address);

// Three or four digits and a unit: "1.43 ms", "512 KiB".
std::string duration_text(Nanoseconds duration);
std::string size_text(uint64_t bytes);
// "8", "8x4" or "8x4x2"
std::string size_text(const Dim3& size);
// "1,204" and "1,204 nodes"; the plural adds an s unless it is given.
std::string count_text(uint64_t count);
std::string count_text(uint64_t count, std::string_view singular, std::string_view plural = {});

}  // namespace ctrace
