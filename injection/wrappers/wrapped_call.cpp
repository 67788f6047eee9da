#include "injection/wrappers/wrapped_call.h"

namespace ctrace::injection {
namespace {

struct RoleRow {
  std::string_view start;
  std::string_view end;
  Role role;
};

// The first that matches counts.
constexpr auto kRoles = std::to_array<RoleRow>({
    {"cuCtxCreate", "", Role::kCreatesContext},
    {"cuCtxFromGreenCtx", "", Role::kCreatesContext},
    {"cuCtxDestroy", "", Role::kDestroysContext},
    {"cuGreenCtxDestroy", "", Role::kDestroysContext},
    {"cuDevicePrimaryCtx", "", Role::kEndsPrimaryContext},
    {"cuStreamBegin", "", Role::kBeginsCapture},
    {"cuStreamEndCapture", "", Role::kEndsCapture},
    {"cuStreamDestroy", "", Role::kDestroysStream},
    {"cuGraphCreate", "", Role::kCreatesGraph},
    {"cuGraphClone", "", Role::kClonesGraph},
    {"cuGraphDestroyNode", "", Role::kDestroysNode},
    {"cuGraphDestroy", "", Role::kDestroysGraph},
    {"cuGraphAdd", "Node", Role::kAddsNode},
    {"cuGraphNodeSetParams", "", Role::kSetsNode},
    {"cuGraphRetainUserObject", "", Role::kRetainsUserObject},
    {"cuGraphInstantiate", "", Role::kInstantiates},
    {"cuGraphLaunch", "", Role::kLaunches},
    {"cuGraphExecUpdate", "", Role::kUpdates},
    {"cuGraphExecDestroy", "", Role::kDestroysExecutable},
    {"cuGraphExec", "", Role::kSetsNodeOfExecutable},
    {"cuGraphNodeSetEnabled", "", Role::kSetsNodeOfExecutable},
});

}  // namespace

WrappedFunction::WrappedFunction(std::string_view full_name)
    : name(full_name.substr(0, full_name.find('_'))),
      per_thread_stream(full_name.ends_with("_ptsz") || full_name.ends_with("_ptds")) {
  for (const RoleRow& row : kRoles) {
    if (role == Role::kOther && name.starts_with(row.start) && name.ends_with(row.end)) role = row.role;
  }
}

}  // namespace ctrace::injection
