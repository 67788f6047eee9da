#include "analysis/frameworks.h"

#include <algorithm>
#include <unordered_set>

namespace ctrace {
namespace {

bool is_nccl(std::string_view kernel) { return kernel.find("nccl") != std::string_view::npos; }

}  // namespace

bool uses_pytorch(const Process& process) {
  return std::ranges::any_of(process.source.stacks.modules, [](const auto& module) {
    return module.second.find("/libtorch") != std::string::npos;
  });
}

bool is_collective(const Process& process, const Node& node) {
  const auto* kernel = node.as<KernelNode>();
  return kernel != nullptr && is_nccl(process.strings.raw(kernel->function));
}

std::vector<const Work*> collective_work(const Process& process) {
  std::unordered_set<ShapeId> shapes;
  for (const auto& [id, shape] : process.device.shapes) {
    if (is_nccl(process.strings.raw(shape.name))) shapes.insert(id);
  }
  std::vector<const Work*> found;
  for (const Work& work : process.device.work) {
    if (work.kind == WorkKind::kKernel && shapes.contains(work.shape())) found.push_back(&work);
  }
  return found;
}

}  // namespace ctrace
