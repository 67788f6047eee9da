// GPU work, calls and ranges, as Nsight Systems' tables have them.
#include "analysis/naming.h"
#include "model/short_name.h"
#include "tables/rows.h"

namespace ctrace {
namespace {

// ENUM_CUDA_MEM_KIND counts from CUPTI's first known kind.
int memory_kind(uint8_t of_cupti) {
  constexpr int kUnknown = 7;
  return of_cupti == 0 || of_cupti > kUnknown ? kUnknown : of_cupti - 1;
}

// With the release that gave it its present form, which scripts match: cudaLaunchKernel_v7000.
std::string versioned_name(const std::string& name, Api api) {
  if (api != Api::kRuntime) return name;
  if (name == "cudaLaunchKernel") return name + "_v7000";
  if (name == "cudaLaunchKernelExC") return name + "_v11060";
  return name + (contains(name, "Graph") || contains(name, "Captur") || name == "cudaLaunchHostFunc"
                     ? "_v10000"
                     : "_v3020");
}

class WorkWriter {
 public:
  WorkWriter(const Process& part, ProcessRows& rows) : part_(part), rows_(rows) {}

  void write(const Work& work) {
    const OriginId eager =
        work.replayed() ? OriginId{} : rows_.eager_origins.of(part_, work, origin_of_eager(part_, work));
    if (!is_asked(work)) return;
    rows_.eager += work.replayed() ? 0 : 1;
    if (work.kind == WorkKind::kKernel) return write_kernel(work, eager);
    TableWriter& table = work.kind == WorkKind::kCopy ? copies_ : memsets_;
    begin_row(table, work, eager).put(rows_.strings.id_of(work_label(part_, work)), work.bytes_or_shape);
    if (work.kind == WorkKind::kCopy) table.put(work.copy_kind, memory_kind(work.source));
    table.add(memory_kind(work.destination));
  }

 private:
  struct Names {
    int64_t label;
    int64_t demangled;
    int64_t bare;
    int64_t mangled;
  };

  // A sample is kept or left out as a whole, since it stands for other replays.
  [[nodiscard]] bool is_asked(const Work& work) const {
    if (work.launch == kNone) return rows_.is_asked(work.start, work.duration);
    return rows_.is_asked(part_.device.launches[work.launch].moment.time, 0);
  }

  TableWriter& begin_row(TableWriter& table, const Work& work, OriginId eager) {
    const Launch* launch = work.launch == kNone ? nullptr : &part_.device.launches[work.launch];
    table.put(rows_.offset + work.start, rows_.offset + work.end(), work.device, nullptr, work.stream,
              launch == nullptr ? work.correlation : launch->moment.correlation, rows_.global_pid);
    const Executable* executable = work.replayed() ? part_.executable(work.executable()) : nullptr;
    if (executable == nullptr)
      return table.put(nullptr, nullptr, unless_zero(work.executable()), unless_zero(eager));
    if (work.slot == kNone) return table.put(nullptr, executable->graph, executable->id, nullptr);
    const NodeState state = executable->state_at(work.slot, launch == nullptr ? 0 : launch->moment.sequence);
    return table.put(executable->layout.slots[work.slot].node->made_as, executable->graph, executable->id,
                     unless_zero(state.node->created.origin));
  }

  const Names& names_of(StringId function) {
    const auto [entry, added] = names_.try_emplace(function);
    if (!added) return entry->second;
    const std::string plain = plain_function_name(part_.strings.readable(function));
    const size_t scope = plain.rfind("::");
    return entry->second = {
               .label = rows_.strings.id_of(part_.strings.short_name(function)),
               .demangled = rows_.strings.id_of(part_.strings.readable(function)),
               .bare = rows_.strings.id_of(scope == std::string::npos ? plain : plain.substr(scope + 2)),
               .mangled = rows_.strings.id_of(part_.strings.raw(function))};
  }

  void write_kernel(const Work& work, OriginId eager) {
    const record::KernelShape& shape = part_.shape_of(work);
    const Names& names = names_of(shape.name);
    const bool is_measured = shape.registers != 0;
    begin_row(kernels_, work, eager)
        .add(names.label, names.demangled, names.bare, names.mangled, only_if(is_measured, shape.registers),
             shape.grid, shape.block, only_if(is_measured, shape.static_shared_memory),
             shape.dynamic_shared_memory);
  }

  const Process& part_;
  ProcessRows& rows_;
  TableWriter kernels_{rows_.database, "CUPTI_ACTIVITY_KIND_KERNEL"};
  TableWriter copies_{rows_.database, "CUPTI_ACTIVITY_KIND_MEMCPY"};
  TableWriter memsets_{rows_.database, "CUPTI_ACTIVITY_KIND_MEMSET"};
  std::unordered_map<StringId, Names> names_;
};

}  // namespace

int64_t StringTable::id_of(const std::string& text) {
  constexpr size_t kMostRemembered = 100'000;  // a program can give each range another name
  if (ids_.size() > kMostRemembered) ids_.clear();
  const auto [entry, added] = ids_.try_emplace(text, count_ + 1);
  if (added) rows_.add(++count_, text.empty() ? "?" : text);
  return entry->second;
}

int64_t ProcessRows::global_tid(ThreadId thread) const {
  constexpr uint32_t kThreadBits = 0xffffff;
  return global_pid + (number(thread) & kThreadBits);
}

void write_gpu_work(const Process& part, ProcessRows& rows) {
  WorkWriter writer(part, rows);
  for (const Work& work : part.device.work) {
    if (work.replayed() ? part.part.has_nodes : part.part.has_timeline) writer.write(work);
  }
  if (!part.part.has_timeline) return;
  for (const Work& work : part.device.untimed_work) rows.untimed += rows.is_asked(work.start, 0) ? 1 : 0;
  TableWriter counters(rows.database, "counters");
  for (const auto& [device, samples] : part.device.counters) {
    for (const CounterSample& one : samples) {
      if (!rows.is_asked(one.start, one.duration)) continue;
      counters.add(rows.global_pid, device, rows.offset + one.start, rows.offset + one.end(), one.bytes_read,
                   one.bytes_written, static_cast<double>(one.sm_active) / CounterSample::kAlways,
                   static_cast<double>(one.tensor_active) / CounterSample::kAlways);
    }
  }
}

void write_calls_and_ranges(const Process& part, ProcessRows& rows) {
  constexpr int kMark = 34;
  constexpr int kRange = 59;
  if (!part.part.has_timeline) return;
  TableWriter calls(rows.database, "CUPTI_ACTIVITY_KIND_RUNTIME");
  std::unordered_map<StringId, int64_t> names;
  for (const Call& call : part.host.calls) {
    if (!part.part.covers(call.correlation) || !rows.is_asked(call.start, call.duration)) continue;
    const auto [name, added] = names.try_emplace(call.name);
    if (added) name->second = rows.strings.id_of(versioned_name(part.strings.raw(call.name), call.api));
    calls.add(rows.offset + call.start, rows.offset + call.end(), call.api == Api::kRuntime ? 0 : 1,
              rows.global_tid(call.thread), call.correlation, name->second,
              only_if(call.returned, call.result));
  }
  TableWriter ranges(rows.database, "NVTX_EVENTS");
  for (const record::Annotation& range : part.host.annotations) {
    if (!rows.is_asked(range.start, range.duration)) continue;
    ranges.add(rows.offset + range.start, only_if(!range.mark, rows.offset + range.start + range.duration),
               range.mark ? kMark : kRange, range.text, rows.strings.id_of(range.text),
               rows.global_tid(range.thread), range.domain.empty() ? 0 : rows.strings.id_of(range.domain));
  }
}

}  // namespace ctrace
