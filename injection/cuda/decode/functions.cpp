#include "injection/cuda/decode/functions.h"

namespace ctrace::injection {
namespace {

template <class Handle>
std::shared_ptr<const Function> ask(Recorder& recorder, Handle handle,
                                    CUresult (*get_name)(const char**, Handle),
                                    CUresult (*get_parameter)(Handle, size_t, size_t*, size_t*)) {
  const char* name = nullptr;
  if (!query(get_name, &name, handle) || name == nullptr) return nullptr;
  auto function = std::make_shared<Function>();
  function->name = recorder.intern(name);
  if (get_parameter == nullptr) return function;
  Parameters parameters;
  Parameter next;
  CUresult result = CUDA_SUCCESS;
  while ((result = get_parameter(handle, parameters.size(), &next.offset, &next.size)) == CUDA_SUCCESS)
    parameters.push_back(next);
  // That is how the driver says that there are no more.
  if (result == CUDA_ERROR_INVALID_VALUE) function->parameters = std::move(parameters);
  return function;
}

}  // namespace

std::shared_ptr<const Function> Functions::find(CUfunction handle) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = known_.find(handle); known != known_.end()) return known->second;
  }
  auto function = ask(recorder_, handle, driver_.function_name, driver_.function_parameter);
  if (!function)
    function =
        ask(recorder_, reinterpret_cast<CUkernel>(handle), driver_.kernel_name, driver_.kernel_parameter);
  if (!function) return nullptr;
  const std::scoped_lock lock(mutex_);
  return known_[handle] = function;
}

void Functions::forget_all() {
  const std::scoped_lock lock(mutex_);
  known_.clear();
  ++forgotten_;
}

}  // namespace ctrace::injection
