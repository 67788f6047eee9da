// A Vulkan call that is recorded.
#pragma once

#include "injection/host/safety.h"
#include "injection/vulkan/engine.h"

namespace ctrace::injection::vulkan {

class Call {
 public:
  // It gets `ids` correlation ids in a row.
  Call(VulkanEngine& its_engine, std::string_view name, uint32_t ids = 1) : engine(its_engine) {
    run_safely([&] {
      record = {.name = engine.recorder.intern(name),
                .api = Api::kVulkan,
                .correlation = Correlation{engine.next_correlation.fetch_add(ids)},
                .start = engine.recorder.now(),
                .more_ids = ids - 1};
      kept = engine.output.windows.keeps_call(record.correlation);
    });
  }

  ~Call() {
    run_safely([this] {
      record.duration = engine.recorder.now() - record.start;
      if (is_failure(record.result)) record.sequence = engine.recorder.next_sequence();
      if (kept || record.changed_state || is_failure(record.result)) engine.recorder.write(record);
      if (announced_) engine.recorder.leave_call();
    });
  }

  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  // For a call that may never return.
  void announce() {
    run_safely([this] {
      engine.recorder.enter_call({.name = record.name,
                                  .api = record.api,
                                  .correlation = record.correlation,
                                  .start = record.start,
                                  .origin = record.origin});
    });
    announced_ = true;
  }

  VkResult returns(VkResult result) {
    record.result = result > 0 ? kNotReady : static_cast<uint32_t>(result);
    return result;
  }

  // For a record of what the call has changed, which the call's own record is then kept with.
  record::Stamp stamp() {
    record.changed_state = true;
    return {.sequence = engine.recorder.next_sequence(),
            .correlation = record.correlation,
            .time = engine.recorder.now(),
            .origin = record.origin};
  }

  VulkanEngine& engine;
  record::Call record;
  bool kept = false;

 private:
  bool announced_ = false;
};

}  // namespace ctrace::injection::vulkan
