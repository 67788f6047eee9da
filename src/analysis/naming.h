// Names for graphs, nodes and GPU work, shared by every output.
#pragma once

#include <string>

#include "model/process.h"

namespace ctrace {

std::string graph_label(const Process& process, GraphId graph);
// "layer 3 / attention"
std::string ranges_text(const Process& process, const Origin& origin);
// "layers.5.mlp, backward". Of the phases, only backward and optimizer are named.
std::string module_text(const Process& process, const Origin& origin);
// A kernel's name, or the type with what sets the node apart: "memset 4 KiB".
std::string node_label(const Process& process, const NodeParams& params);
// PyTorch's names: "Memcpy HtoD (Pinned -> Device)".
std::string work_label(const Process& process, const Work& work);
// "device allocation 3 + 256"
std::string place_in(const Allocation& allocation, Address address);

// Parts of sentences. Each leaves out the source location if it is not known.
// " at model.py:41 in step"
std::string at_place(const Process& process, const Moment& moment);
// "node 1 of graph 3"
std::string node_id_phrase(NodeId node);
// "node 1 of graph 3 (add) from model.py:13 in forward [layers.0.norm]"
std::string node_phrase(const Process& process, const Node& node);
// "graph 3 (created at model.py:41)"
std::string graph_phrase(const Process& process, GraphId graph);
// "the main thread"
std::string thread_phrase(const Process& process, ThreadId thread);
// "the default stream", or "stream 0x26b68390"
std::string stream_phrase(Address stream);

// "main", the name that the program gave the thread, or its number.
std::string thread_name(const Process& process, ThreadId thread);
// The name of the CUDA call during which a record was written.
std::string call_name(const Process& process, const Moment& moment);

}  // namespace ctrace
