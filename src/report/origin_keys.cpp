#include "report/origin_keys.h"

namespace ctrace {
namespace {

constexpr const char* kNoModule = "(no module)";

std::string origin_key(const TimedPart& part, const std::string& by) {
  const Origin& origin = part.origin;
  if (by == "range") return part.range == nullptr ? "(no range)" : *part.range;
  if (by == "phase" && origin.phase == Phase::kForward && origin.module == ModuleId{} &&
      part.name == CopyNode::kName)
    return "(copies outside the model)";
  if (by == "phase")
    return origin.phase == Phase::kUnknown ? "(unknown)" : std::string(name_of(origin.phase));
  if (!origin.frame) return origin.text.empty() ? "(unknown)" : origin.text;
  return by == "function" ? origin.frame->function_text() : origin.frame->text();
}

// A ModuleList or ModuleDict is never called, so it gets no row.
std::set<std::string> class_keys(const TimedPart& part) {
  const ModuleTree& modules = part.process.source.modules;
  std::set<std::string> classes;
  for (const ModuleId id : modules.lineage(part.origin.module)) {
    const std::string& name = modules[id].class_name;
    if (name != "ModuleList" && name != "ModuleDict") classes.insert(name);
  }
  if (classes.empty()) classes.insert(kNoModule);
  return classes;
}

std::set<std::string> module_keys(const TimedPart& part) {
  const ModuleTree& modules = part.process.source.modules;
  std::set<std::string> paths;
  for (const ModuleId id : modules.lineage(part.origin.module)) paths.insert(modules[id].path);
  if (paths.empty()) paths.insert(part.origin.phase == Phase::kOptimizer ? "(optimizer)" : kNoModule);
  return paths;
}

}  // namespace

std::set<std::string> origin_keys(const TimedPart& part, const std::string& by) {
  if (by == "module") return module_keys(part);
  if (by == "class") return class_keys(part);
  return {origin_key(part, by)};
}

}  // namespace ctrace
