// The model of one traced process, built from its recording file.
#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <optional>
#include <ranges>
#include <string>
#include <vector>

#include "model/change.h"
#include "model/evidence.h"
#include "model/executable.h"
#include "model/launch.h"
#include "model/memory.h"
#include "model/origins.h"
#include "model/part.h"
#include "model/period.h"
#include "model/strings.h"
#include "recording/history_records.h"
#include "recording/process_records.h"

namespace ctrace {

struct Call : record::Call {
  ThreadId thread{};
  bool returned = true;  // if not, the thread was still in it when the file was last written
  [[nodiscard]] Nanoseconds end() const { return start + duration; }
  // Without tracer overhead.
  [[nodiscard]] Nanoseconds net_duration() const { return duration - own_time; }
  [[nodiscard]] Correlation last_id() const { return Correlation{number(correlation) + more_ids}; }
};

// From the call to the replay's start, without the tracer overhead in the call.
inline Nanoseconds delay_of(const Launch& launch, const Call& call) {
  const Nanoseconds delay = launch.start - call.start;
  return delay - std::clamp<Nanoseconds>(delay, 0, call.own_time);
}

struct Capture {
  Moment began;
  std::optional<Moment> ended;
  Address stream{};
  GraphId graph{};
  CaptureMode mode{};
  DriverResult result{};
  // The sequence number of its end or, if it had none, of the next capture on its handle.
  uint64_t until = kAtTheEnd;
};

// A capture that was like an earlier one and updated an executable, and whose nodes were not expanded. A
// recording can hold millions.
struct Rebuild {
  GraphId graph{};
  ExecutableId executable{};
  uint32_t nodes = 0;
  Moment began;
  Moment updated;
};
// Of the other captures that were like an earlier one.
inline constexpr uint64_t kMostNodesSpelledOut = 100'000;

struct CounterSample : record::CounterSample {
  Nanoseconds start = 0;
  [[nodiscard]] Nanoseconds end() const { return start + duration; }
};

// A failed call: a recorded one, or one that only the driver's log named.
struct Failure {
  Moment moment;
  std::string call;
  Api api{};
  uint32_t result = 0;
  std::string reason;  // the driver's log message, if any
};

struct Process {
  // Which process this is, and what traced it.
  struct Identity {
    std::filesystem::path file;
    int64_t epoch = 0;
    record::Process info;
    std::optional<record::Cuda> cuda;      // absent if tracing never began; a notice says why
    std::optional<record::Vulkan> vulkan;  // instead, in the file of the Vulkan layer
    std::string title;                     // the process title, if it set one
    std::string gpu;                       // that ran its first work, as the machine numbers it
  } identity;

  // How it ended, and what went wrong with the recording.
  struct Status {
    bool ended = false;  // if not, it crashed, was killed or is still running
    bool running = false;
    int killed_by = 0;  // a signal, where `run` saw it
    std::vector<std::string> notices;
    std::map<Counter, uint64_t> counters;
  } status;

  // Which part of the run the recording holds, and what it keeps of the rest.
  struct Coverage {
    Nanoseconds first_time = 0;
    Nanoseconds last_time = 0;
    std::vector<Period> periods;  // in which launches, eager work and ranges were kept
    bool windowed = false;
    uint64_t evicted_bytes = 0;
    std::vector<record::Histogram> histograms;             // as written: some supersede others
    std::map<uint64_t, record::BuildTotals> build_totals;  // by the first build's sequence number
  } coverage;

  // Where in the program things were done.
  struct Source {
    Stacks stacks;
    std::unordered_map<OriginId, Origin> origins;
    ModuleTree modules;
  } source;

  // What the program's threads did.
  struct Host {
    std::map<ThreadId, std::string> threads;
    std::vector<Call> calls;                      // by correlation id
    std::deque<Change> changes;                   // by sequence number; launches are not among them
    std::vector<Failure> failures;                // by time
    std::vector<record::Annotation> annotations;  // by thread and start, the longer first
  } host;

  // The graphs and executables that they built.
  struct Built {
    Graphs graphs;
    std::vector<Capture> captures;
    std::vector<Instantiation> instantiations;
    std::vector<Update> updates;
    Executables executables;
    std::vector<Rebuild> rebuilds;  // in order; they are in none of the lists above
  } built;

  // What ran on the GPUs.
  struct Device {
    std::map<uint32_t, std::string> devices;  // their names
    std::map<uint32_t, record::DeviceLimits> limits;
    std::map<uint32_t, std::string> stream_names;  // by CUPTI's id
    std::unordered_map<ShapeId, record::KernelShape> shapes;
    std::vector<Launch> launches;  // the host's by sequence number, then the device's by time
    std::deque<Work> work;         // by launch and then by start; the rest last
    std::deque<Work>
        untimed_work;  // under the light engine, the eager work: each at its call's time, and unnamed
    std::map<uint32_t, std::vector<CounterSample>> counters;  // by device and time
  } device;

  struct Memory {
    Allocations allocations;
    std::vector<GraphMemoryUse> graph_memory;
  } memory;

  Evidence evidence;
  Strings strings;
  Part part;

  void count(Counter counter, uint64_t amount = 1) {
    if (amount != 0) status.counters[counter] += amount;
  }

  [[nodiscard]] bool was_traced() const { return identity.cuda || identity.vulkan; }
  [[nodiscard]] std::string graph_trace() const;
  // Whether the light engine traced it, which times no eager work.
  [[nodiscard]] bool is_light() const { return identity.cuda && identity.cuda->engine == "light"; }
  [[nodiscard]] bool has_gpu_work() const {
    return !device.launches.empty() || !device.work.empty() || !device.untimed_work.empty();
  }
  // Whether both are the files of one process, which used CUDA and Vulkan.
  [[nodiscard]] bool is_same_process_as(const Process& other) const;
  [[nodiscard]] bool has_all_launches() const { return !coverage.windowed && coverage.evicted_bytes == 0; }
  // Whether one of the recorded periods contains the whole span.
  [[nodiscard]] bool covers(Nanoseconds start, Nanoseconds end) const;

  // These return null for what the recording lacks.
  [[nodiscard]] const Call* call(Correlation correlation) const;
  [[nodiscard]] const Executable* executable(ExecutableId id) const;

  [[nodiscard]] const Change* change(uint64_t sequence) const;
  // The executable's first successful launch from the host after a sequence number.
  [[nodiscard]] const Launch* first_launch(const Executable& executable, uint64_t after) const;
  // How many launches it had up to this position in `device.launches`, that one included.
  [[nodiscard]] uint64_t launch_count(const Executable& executable, uint32_t last = kNone) const;
  // With those of nested graphs.
  [[nodiscard]] size_t node_count(const Executable& executable) const;
  // The outermost graphs that were built in this part, without those that only hold a memory pool.
  [[nodiscard]] uint64_t graph_count() const;
  // Whether a capture began in it.
  [[nodiscard]] bool has_capture_in(const Period& period) const;
  // Empty if the file was not there.
  [[nodiscard]] std::string_view source_line(const Frame& frame) const;
  // Empty for 0.
  [[nodiscard]] const Origin& origin(OriginId id) const;
  // Empty if it has none.
  [[nodiscard]] const std::string& module_path(const Origin& of) const {
    return source.modules[of.module].path;
  }
  [[nodiscard]] const std::string& range_name(uint32_t path) const {
    return strings.raw(source.stacks.range_paths.at(path).name);
  }
  [[nodiscard]] const record::KernelShape& shape_of(const Work& kernel) const;
  [[nodiscard]] auto work_of(const Launch& launch) const {
    const auto first = device.work.begin() + static_cast<ptrdiff_t>(launch.first_work);
    return std::ranges::subrange(first, first + static_cast<ptrdiff_t>(launch.work_count));
  }

  // "rank 3 python3 decode.py" and the like: a name that is distinct within the run.
  [[nodiscard]] std::string name() const;
};

}  // namespace ctrace
