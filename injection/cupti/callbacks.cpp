#include "injection/cupti/callbacks.h"

#include <cstring>
#include <stdexcept>

#include "injection/cuda/devices.h"
#include "injection/host/threads.h"

namespace ctrace::injection {
namespace {

CallSite site_of(const CUpti_CallbackData& data) {
  return {.params = data.functionParams, .context = data.context, .symbol = data.symbolName};
}

}  // namespace

struct Callbacks::Thread {
  Thread(CudaState& cuda, Gate& the_gate) : calls(cuda), gate(the_gate), slot(gate.add_thread()) {}
  ~Thread() { gate.remove_thread(slot); }
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;

  ThreadCalls calls;
  Gate& gate;
  Gate::Slot& slot;
  bool busy = false;  // our own driver queries come back to us
};

void Callbacks::pass_gate(Gate::Slot& slot, const DriverCall& call) {
  if (call.effect == Effect::kNone) return;
  if (cuda_.gpu_launches_work) gate_.require_table_lock();
  if (call.effect == Effect::kInstantiates) return gate_.begin_access(slot, Gate::Access::kInstantiate);
  if (call.effect == Effect::kDestroysExecutable) return gate_.begin_access(slot, Gate::Access::kDestroy);
  const bool is_kept_launch = call.effect == Effect::kLaunches && call.outermost->kept;
  if (is_kept_launch) counters_.prepare();
  gate_.begin_access(slot, Gate::Access::kRead);
  if (call.effect == Effect::kLaunches) sampling_.before_launch(slot, call);
  if (is_kept_launch) {
    const bool are_all_by_node = !gate_.uses_graph_level_timing() || cuda_.output.windows.times_all_nodes();
    if (are_all_by_node || (call.executable && call.executable->sample == call.outermost->record.correlation))
      counters_.cover_launch(/*is_rare=*/!are_all_by_node);
  }
  if (call.effect == Effect::kUploads) gate_.begin_launch(slot, Gate::Timing::kAny, std::nullopt);
}

// Destroying a graph would bring a callback for each node.
void Callbacks::hear_of_destroyed_nodes(bool wanted) {
  const std::scoped_lock lock(mutex_);
  if (wanted ? calls_following_destruction_++ == 0 : --calls_following_destruction_ == 0)
    cupti_.enable_callback(wanted ? 1 : 0, subscriber_, CUPTI_CB_DOMAIN_RESOURCE,
                           CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING);
}

void Callbacks::on_entry(Thread& thread, KnownCall& known, const CUpti_CallbackData& data) {
  if (!thread.calls.is_in_call()) gate_.enter_call(thread.slot);
  const DriverCall* call = thread.calls.enter(known, ids_.widen(data.correlationId), site_of(data));
  if (call == nullptr) return;
  if (call->built->follows_destruction()) hear_of_destroyed_nodes(true);
  pass_gate(thread.slot, *call);
}

void Callbacks::on_exit(Thread& thread, KnownCall& known, const CUpti_CallbackData& data) {
  const uint32_t result =
      data.functionReturnValue == nullptr ? 0 : *static_cast<const uint32_t*>(data.functionReturnValue);
  if (thread.calls.is_in_handled(known)) {
    gate_.end_access(thread.slot);
    if (thread.calls.new_objects().follows_destruction()) hear_of_destroyed_nodes(false);
    const DriverCall& call = thread.calls.finish_handled(site_of(data), result);
    if (call.effect == Effect::kWaitedForStream) gate_.note_wait(thread.slot, call.stream());
    if (call.effect == Effect::kWaitedForAny) gate_.note_wait(thread.slot, std::nullopt);
    if (call.effect == Effect::kRecordedEvent || call.effect == Effect::kAwaitedEvent)
      gate_.note_event(call.event, call.stream(), call.effect == Effect::kAwaitedEvent);
    if (call.succeeded() && !has_recorded_devices_.load(std::memory_order_relaxed) &&
        !has_recorded_devices_.exchange(true)) {
      if (const std::optional<int> devices = record_devices(cuda_); !devices || *devices > 1)
        activity_.time_peer_copies();
    }
  }
  thread.calls.leave(known, data.functionParams, result);
  if (!thread.calls.is_in_call()) gate_.leave_call(thread.slot);
}

void Callbacks::on_resource(ThreadCalls& calls, CUpti_CallbackId id, const CUpti_ResourceData& resource) {
  if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING) return cuda_.functions.forget_all();
  if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING)
    return calls.record_context_destroyed(resource.context);
  if (resource.resourceDescriptor == nullptr) return;
  const auto& data = *static_cast<const CUpti_GraphData*>(resource.resourceDescriptor);
  NewObjects& made = calls.new_objects();
  switch (id) {
    case CUPTI_CBID_RESOURCE_GRAPH_CREATED:
      cuda_.graphs.add_graph(data.graph, ids_.of(data.graph));
      made.graph_created(data.graph);
      break;
    case CUPTI_CBID_RESOURCE_GRAPH_DESTROY_STARTING:
      cuda_.graphs.remove_graph(data.graph);
      break;
    case CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED:
      made.node_created(data.node);
      break;
    case CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED:
      made.node_cloned(data.node, data.originalNode);
      break;
    case CUPTI_CBID_RESOURCE_GRAPHNODE_DEPENDENCY_CREATED:
      made.edge_created(data.dependency, data.node);
      break;
    case CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING:
      made.node_destroyed(data.node);
      break;
    default:
      break;
  }
  calls.record_stray_nodes();
}

void Callbacks::on_state(CUpti_CallbackId id, const CUpti_StateData& state) {
  const std::string message = state.notification.message == nullptr
                                  ? cupti_.describe(state.notification.result)
                                  : state.notification.message;
  if (id != CUPTI_CBID_STATE_WARNING) cuda_.recorder.count(Counter::kCuptiErrors);
  if (id == CUPTI_CBID_STATE_FATAL_ERROR)
    return cuda_.recorder.warn("CUPTI has shut itself down, so nothing more is recorded: " + message);
  cuda_.recorder.note("CUPTI: " + message);
}

template <class Body>
void Callbacks::unless_reentered(Body&& body) {
  if (makes_own_calls) return;
  run_safely([&] {
    auto& thread = per_thread<Thread>(cuda_, gate_);
    if (thread.busy) return;
    thread.busy = true;
    without_exceptions([&] { body(thread); });
    thread.busy = false;
  });
}

void Callbacks::on_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (domain == CUPTI_CB_DOMAIN_STATE)
    return run_safely([&] { on_state(id, *static_cast<const CUpti_StateData*>(data)); });
  unless_reentered([&](Thread& thread) {
    OwnTime& own_time = thread.calls.own_time;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
      return own_time.run_short(
          [&] { on_resource(thread.calls, id, *static_cast<const CUpti_ResourceData*>(data)); });
    const Api api = domain == CUPTI_CB_DOMAIN_RUNTIME_API ? Api::kRuntime : Api::kDriver;
    KnownCall& known = known_[number(api)][id % kMostIds];
    const auto& call = *static_cast<const CUpti_CallbackData*>(data);
    const bool counts = known.counts_own_time || cuda_.captures.any();
    if (counts && !known.counts_own_time && call.callbackSite == CUPTI_API_ENTER &&
        thread.calls.is_in_call() && !known.takes_origin_early)
      return own_time.run_short([&] { on_entry(thread, known, call); });
    if (counts) own_time.begin();
    call.callbackSite == CUPTI_API_ENTER ? on_entry(thread, known, call) : on_exit(thread, known, call);
    if (counts) own_time.end();
  });
}

void Callbacks::subscribe() {
  const auto receive = [](void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
    if (data != nullptr) static_cast<Callbacks*>(self)->on_callback(domain, id, data);
  };
  std::array<char, 256> holder{};
  // CUpti_SubscriberParams as of 13.0, which the 12.x headers lack.
  struct {
    size_t size;
    const char* name;
    char* holder;
    size_t holder_size;
  } params{.size = sizeof params,
           .name = "cupti-trace",
           .holder = holder.data(),
           .holder_size = holder.size() - 1};
  const bool uses_v2 = cupti_.subscribe_v2 != nullptr && !cupti_.quirks.v2_excludes_other_calls;
  const CUptiResult result = uses_v2 ? cupti_.subscribe_v2(&subscriber_, receive, this, &params)
                                     : cupti_.subscribe(&subscriber_, receive, this);
  if (result == CUPTI_SUCCESS) return;
  if (result != CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
    throw std::runtime_error("cannot subscribe to " + cupti_.path + ": " + cupti_.describe(result));
  }
  throw std::runtime_error((holder[0] == '\0' ? "another tool" : std::string(holder.data())) +
                           " is already using CUPTI, which only one tool can use at a time. Run without the "
                           "other profiler, or use --engine=light, which does not need CUPTI");
}

void Callbacks::unsubscribe() { cupti_.unsubscribe(subscriber_); }

void Callbacks::enable(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  const CUptiResult result = cupti_.enable_callback(1, subscriber_, domain, id);
  // The second is the answer for a call that is newer than the driver.
  if (result == CUPTI_SUCCESS || result == CUPTI_ERROR_INVALID_PARAMETER) return;
  cuda_.recorder.count(Counter::kCuptiErrors);
  const char* name = nullptr;
  if (cupti_.get_callback_name(domain, id, &name) != CUPTI_SUCCESS || name == nullptr) name = "a resource";
  cuda_.recorder.note(std::string("CUPTI refused to enable the callback for ") + name + ": " +
                      cupti_.describe(result));
}

// Calls are matched by name, so the ids are those of the CUPTI in use and not of the headers we were built
// with.
void Callbacks::enable_calls(Api api, CUpti_CallbackDomain domain) {
  for (CUpti_CallbackId id = 1; id < kMostIds; ++id) {
    const char* name = nullptr;
    if (cupti_.get_callback_name(domain, id, &name) == CUPTI_SUCCESS && name != nullptr &&
        known_[number(api)][id].look_up(api, name))
      enable(domain, id);
  }
}

void Callbacks::enable(const Driver& driver) {
  cupti_.enable_domain(1, subscriber_, CUPTI_CB_DOMAIN_STATE);
  for (const CUpti_CallbackIdResource id :
       {CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING,
        CUPTI_CBID_RESOURCE_GRAPH_CREATED, CUPTI_CBID_RESOURCE_GRAPH_DESTROY_STARTING,
        CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
        CUPTI_CBID_RESOURCE_GRAPHNODE_DEPENDENCY_CREATED}) {
    enable(CUPTI_CB_DOMAIN_RESOURCE, id);
  }
  enable_calls(Api::kDriver, CUPTI_CB_DOMAIN_DRIVER_API);
  enable_calls(Api::kRuntime, CUPTI_CB_DOMAIN_RUNTIME_API);
  const auto receive_log = [](void* self, uint32_t level, char* message, size_t length) {
    static_cast<Callbacks*>(self)->unless_reentered([&](Thread& thread) {
      thread.calls.record_driver_log(LogLevel{level}, std::string(message, strnlen(message, length)));
    });
  };
  if (void* handle = nullptr; driver.register_log != nullptr) driver.register_log(receive_log, this, &handle);
}

}  // namespace ctrace::injection
