#include "injection/callbacks.h"

#include <array>
#include <atomic>
#include <cstring>
#include <stdexcept>

#include "injection/activity.h"
#include "injection/calls/call_table.h"
#include "injection/calls/evidence.h"
#include "injection/decode/functions.h"
#include "injection/exit_gate.h"
#include "injection/guest.h"
#include "injection/open_captures.h"
#include "injection/recorder.h"
#include "injection/turns.h"
#include "injection/vendor.h"
#include "injection/window.h"

namespace ctrace::injection {
namespace {

constexpr size_t kMostCallbackIds = 2048;

CUpti_SubscriberHandle subscriber = nullptr;

// What is known of one callback id.
struct EnabledCall {
  std::string name;  // as the user wrote it
  const CallHandler* handler = nullptr;
  bool per_thread_stream = false;
  bool only_watched = false;
  bool takes_origin_early = false;
  std::atomic<StringId> interned{};

  StringId name_id() {
    if (interned.load(std::memory_order_relaxed) == StringId{})
      interned.store(intern(name), std::memory_order_relaxed);
    return interned.load(std::memory_order_relaxed);
  }
};

EnabledCall& enabled_call(Api api, CUpti_CallbackId id) {
  return immortal<std::array<std::array<EnabledCall, kMostCallbackIds>, 2>>()[number(api)]
                                                                             [id % kMostCallbackIds];
}

// A runtime call makes its driver calls inside its own callbacks, under its own correlation id.
struct ThreadCalls {
  bool busy = false;  // our own driver queries come back to us
  const EnabledCall* outermost = nullptr;
  bool only_watched = false;  // so is each call in it
  OutermostCall call;
  const EnabledCall* in_driver = nullptr;
  DriverCall driver;
  Construction construction;
};

std::string visible_as(int index) {
  const char* variable = std::getenv("CUDA_VISIBLE_DEVICES");
  std::string_view list = variable == nullptr ? "" : variable;
  for (; index > 0 && list.find(',') != std::string_view::npos; --index)
    list.remove_prefix(list.find(',') + 1);
  return std::string(index == 0 ? list.substr(0, list.find(',')) : "");
}

void describe_devices_once() {
  static std::atomic<bool> described = false;
  if (described.load(std::memory_order_relaxed) || described.exchange(true)) return;
  int devices = 0;
  if (!query(driver().device_count, &devices) || devices > 1) time_peer_copies();
  for (int index = 0; index < devices; ++index) {
    std::array<char, 256> name{};
    query(driver().device_name, name.data(), static_cast<int>(name.size()) - 1, index);
    write_durable(record::Device{
        .index = static_cast<uint32_t>(index), .name = name.data(), .visible_as = visible_as(index)});
  }
}

void on_entry(ThreadCalls& thread, Api api, EnabledCall& enabled, const CUpti_CallbackData& data) {
  const bool is_outermost = thread.outermost == nullptr;
  if (is_outermost) {
    pass_exit_gate();
    thread.outermost = &enabled;
    thread.call = {
        .record = {
            .name = enabled.name_id(), .api = api, .correlation = widen(data.correlationId), .start = now()}};
    thread.only_watched = true;
    thread.call.kept = keeps_call(thread.call.record.correlation);
  }
  if (enabled.takes_origin_early) thread.call.origin();
  if (is_outermost || enabled.takes_origin_early) thread.call.announce();
  thread.only_watched &= enabled.only_watched;
  if (enabled.handler == nullptr || thread.in_driver != nullptr) return;
  thread.in_driver = &enabled;
  thread.construction.clear();
  thread.driver = {.outermost = &thread.call,
                   .built = &thread.construction,
                   .data = &data,
                   .per_thread_stream = enabled.per_thread_stream};
  if (enabled.handler->on_entry != nullptr) enabled.handler->on_entry(thread.driver);
  if (take_turn(thread.driver.turn) && is_exit_gate_closed()) {
    end_turn();  // the process began to exit during the wait
    pass_exit_gate();
  }
}

// An exit can come without its entry: the call that loads this library is already under way.
void on_exit(ThreadCalls& thread, const EnabledCall& enabled, const CUpti_CallbackData& data) {
  const uint32_t result =
      data.functionReturnValue == nullptr ? 0 : *static_cast<const uint32_t*>(data.functionReturnValue);
  if (thread.in_driver == &enabled) {
    thread.in_driver = nullptr;
    if (thread.driver.turn != Turn::kNone) end_turn();
    thread.driver.data = &data;
    thread.driver.result = DriverResult{result};
    enabled.handler->on_exit(thread.driver);
    thread.driver.executable.reset();
    if (result == CUDA_SUCCESS) describe_devices_once();
  }
  if (thread.outermost != &enabled) return;
  thread.outermost = nullptr;
  if ((thread.only_watched || !thread.call.kept) && !thread.call.durable && !is_failure(result))
    return leave_call();
  record::Call& call = thread.call.record;
  call.duration = now() - call.start;
  call.result = result;
  if (is_failure(result)) {
    call.sequence = next_sequence();
    thread.call.origin();
    note_capture_states(thread.call);
  }
  (thread.call.durable || is_failure(result) ? write_durable : write_evictable)(call);
  leave_call();
  if (is_failure(result)) sync_recording();  // the program may be about to abort
}

// A node made by a call that is newer than the call table. The driver cannot be queried from here.
void record_stray_nodes(Construction& construction) {
  if (construction.new_nodes().empty()) return;
  const Construction::NewNode& node = construction.new_nodes().back();
  write_durable(record::NodeAdded{.stamp = {.sequence = next_sequence(), .time = now()},
                                  .node = node.id,
                                  .handle = address_of(node.handle),
                                  .dependencies = construction.dependencies_of(node.id),
                                  .params = share(UnknownNode{})});
  construction.clear();
}

void on_resource(ThreadCalls& thread, CUpti_CallbackId id, const CUpti_ResourceData& resource) {
  if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING) return forget_functions();
  if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
    record::Stamp stamp = stamp_in(thread.outermost != nullptr ? &thread.call : nullptr);
    if (thread.outermost != nullptr) stamp.origin = thread.call.origin();
    write_durable(record::ContextDestroyed{.stamp = stamp, .context = address_of(resource.context)});
    close_captures_in(address_of(resource.context));  // their streams go with it
    return forget_functions();
  }
  if (resource.resourceDescriptor == nullptr) return;
  const auto& data = *static_cast<const CUpti_GraphData*>(resource.resourceDescriptor);
  if (id == CUPTI_CBID_RESOURCE_GRAPH_CREATED) add_graph(data.graph, id_of(data.graph));
  if (id == CUPTI_CBID_RESOURCE_GRAPH_DESTROY_STARTING) remove_graph(data.graph);
  if (thread.in_driver != nullptr) return thread.construction.on_resource(id, data);
  auto& stray = per_thread<Construction>();
  stray.on_resource(id, data);
  record_stray_nodes(stray);
}

void on_state(CUpti_CallbackId id, const CUpti_StateData& state) {
  const std::string message = state.notification.message == nullptr
                                  ? cupti().describe(state.notification.result)
                                  : state.notification.message;
  if (id != CUPTI_CBID_STATE_WARNING) count(Counter::kCuptiErrors);
  if (id == CUPTI_CBID_STATE_FATAL_ERROR)
    return notice("CUPTI has shut itself down, so nothing more is recorded: " + message);
  write_durable(record::Notice{.text = "CUPTI: " + message});
}

template <class Body>
void unless_reentered(Body&& body) {
  as_guest([&] {
    auto& thread = per_thread<ThreadCalls>();
    if (thread.busy) return;
    thread.busy = true;
    without_exceptions([&] { body(thread); });
    thread.busy = false;
  });
}

void CUPTIAPI on_callback(void* /*user*/, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                          const void* data) {
  if (data == nullptr) return;
  if (domain == CUPTI_CB_DOMAIN_STATE)
    return as_guest([&] { on_state(id, *static_cast<const CUpti_StateData*>(data)); });
  unless_reentered([&](ThreadCalls& thread) {
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
      return on_resource(thread, id, *static_cast<const CUpti_ResourceData*>(data));
    const Api api = domain == CUPTI_CB_DOMAIN_RUNTIME_API ? Api::kRuntime : Api::kDriver;
    const auto& call = *static_cast<const CUpti_CallbackData*>(data);
    if (call.callbackSite == CUPTI_API_ENTER) return on_entry(thread, api, enabled_call(api, id), call);
    on_exit(thread, enabled_call(api, id), call);
    if (thread.outermost == nullptr) pass_exit_gate();
  });
}

// The log also names the failures of calls whose callbacks are off.
void on_driver_log(void* /*user*/, uint32_t level, char* message,
                   size_t length) {  // NOLINT(readability-non-const-parameter)
  unless_reentered([&](ThreadCalls& thread) {
    std::string text(message, strnlen(message, length));
    while (text.ends_with('\n')) text.pop_back();
    record::Stamp stamp = stamp_in(thread.outermost != nullptr ? &thread.call : nullptr);
    if (thread.outermost == nullptr) stamp.origin = current_origin();
    write_durable(record::DriverLog{.stamp = stamp, .level = LogLevel{level}, .text = text});
    if (thread.outermost == nullptr) sync_recording();
  });
}

void enable(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  const CUptiResult result = cupti().enable_callback(1, subscriber, domain, id);
  // The second is the answer for a call that is newer than the driver.
  if (result == CUPTI_SUCCESS || result == CUPTI_ERROR_INVALID_PARAMETER) return;
  count(Counter::kCuptiErrors);
  const char* name = nullptr;
  if (cupti().get_callback_name(domain, id, &name) != CUPTI_SUCCESS || name == nullptr) name = "a resource";
  write_durable(
      record::Notice{.text = std::string("CUPTI will not report ") + name + ": " + cupti().describe(result)});
}

// Calls are matched by name, so the ids are those of the CUPTI in use and not of the headers we were built
// with.
void enable_calls(Api api, CUpti_CallbackDomain domain) {
  for (CUpti_CallbackId id = 1; id < kMostCallbackIds; ++id) {
    const char* name = nullptr;
    if (cupti().get_callback_name(domain, id, &name) != CUPTI_SUCCESS || name == nullptr) continue;
    const CallName parsed = parse_call_name(name);
    EnabledCall& call = enabled_call(api, id);
    if (api == Api::kDriver) call.handler = find_handler(parsed.versioned);
    call.only_watched =
        api == Api::kDriver ? call.handler == nullptr : !is_recorded_runtime_call(parsed.written);
    if (call.only_watched && !is_watched_call(parsed.written)) continue;
    call.takes_origin_early = takes_origin_early(parsed.written);
    call.name = parsed.written;
    call.per_thread_stream = parsed.per_thread_stream;
    enable(domain, id);
  }
}

}  // namespace

void subscribe() {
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
  const CUptiResult result = cupti().subscribe_v2 != nullptr
                                 ? cupti().subscribe_v2(&subscriber, on_callback, nullptr, &params)
                                 : cupti().subscribe(&subscriber, on_callback, nullptr);
  if (result == CUPTI_SUCCESS) return;
  if (result != CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
    throw std::runtime_error("cannot subscribe to " + cupti().path + ": " + cupti().describe(result));
  }
  throw std::runtime_error(
      (holder[0] == '\0' ? "another tool" : std::string(holder.data())) +
      " is using CUPTI, which serves one tool at a time; run without the other profiler");
}

void enable_callbacks() {
  cupti().enable_domain(1, subscriber, CUPTI_CB_DOMAIN_STATE);
  for (const CUpti_CallbackIdResource id :
       {CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING,
        CUPTI_CBID_RESOURCE_GRAPH_CREATED, CUPTI_CBID_RESOURCE_GRAPH_DESTROY_STARTING,
        CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
        CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING, CUPTI_CBID_RESOURCE_GRAPHNODE_DEPENDENCY_CREATED}) {
    enable(CUPTI_CB_DOMAIN_RESOURCE, id);
  }
  enable_calls(Api::kDriver, CUPTI_CB_DOMAIN_DRIVER_API);
  enable_calls(Api::kRuntime, CUPTI_CB_DOMAIN_RUNTIME_API);
  if (void* handle = nullptr; driver().register_log != nullptr)
    driver().register_log(on_driver_log, nullptr, &handle);
}

}  // namespace ctrace::injection
