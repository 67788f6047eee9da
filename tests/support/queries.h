// Questions that many tests ask of a loaded recording.
#pragma once

#include <string>
#include <vector>

#include "model/trace.h"
#include "tests/support/subprocess.h"

namespace ctrace::test {

// A recording in tests/recordings.
fs::path fixture(const std::string& name);

// As the command loads it.
Trace load(const fs::path& recording);

// Throws unless the recording has exactly one process.
Process load_one(const fs::path& recording);

// What the Vulkan layer wrote. Throws if it wrote nothing.
Process load_vulkan(const fs::path& recording);

// "name=amount" for each counter above zero. Clock skew is left out: nothing is lost to it.
std::vector<std::string> losses(const Process& process);

// "call: result" for each failure.
std::vector<std::string> failures(const Process& process);

// "0<-", "1<-0", "2<-0,1": each node's index and those of its dependencies.
std::vector<std::string> edges_of(const Graph& graph);
std::vector<std::string> types_of(const Graph& graph);

// The parameters of a node, which must be of that type.
template <class Type>
const Type& params_of(const Graph& graph, size_t position) {
  return std::get<Type>(*graph.nodes.at(position)->params);
}

// The graph of the nth instantiation.
const Graph& instantiated(const Process& process, size_t nth);

template <class T>
Bytes bytes_like(const T& value) {
  return {std::string(reinterpret_cast<const char*>(&value), sizeof value)};
}

// The numbers of the launches that were timed by node.
std::vector<size_t> sampled_launches(const Process& process);

// Checks that each replayed operation has a launch and a node, and that a kernel is the one that its node
// holds.
void expect_all_work_tied(const Process& process);

}  // namespace ctrace::test
