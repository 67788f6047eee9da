// Every type of record, for the code that must handle them all. Other files include the types that they use.
#pragma once

#include <array>
#include <utility>
#include <variant>

#include "recording/call_records.h"
#include "recording/evidence_records.h"
#include "recording/executable_records.h"
#include "recording/gpu_records.h"
#include "recording/graph_records.h"
#include "recording/history_records.h"
#include "recording/memory_records.h"
#include "recording/model_records.h"
#include "recording/origin_records.h"
#include "recording/process_records.h"
#include "recording/rebuild_records.h"
#include "recording/record_ref.h"
#include "recording/vulkan_records.h"

namespace ctrace::record {

// An alternative's position is its kNumber, which stands for its type in the file format: append only.
using Record = std::variant<
    Unknown, String, Process, Cuda, Device, Thread, ClockAnchor, Count, Notice, End, Call, OpenCall,
    DriverLog, KernelShape, KernelRan, CopyRan, MemsetRan, GraphRan, DeviceGraphRan, GraphCreated,
    GraphDestroyed, GraphCloned, NodeAdded, NodeParamsSet, NodeAttributesSet, NodeAttributesCopied,
    NodeDestroyed, EdgesChanged, ConditionalHandleCreated, UserObjectChanged, CaptureBegan, CaptureEnded,
    CaptureDependenciesSet, CaptureEvent, Instantiated, Launched, Uploaded, Updated, NodeEnabled,
    ExecutableDestroyed, Allocated, Freed, ContextDestroyed, Module, NativeStack, PythonStack, RangePath,
    Origin, Symbol, SourceLine, Annotation, ThreadNamed, StreamNamed, CaptureChecked, UncapturedWork,
    PageableMemory, Killed, Window, Evicted, Histogram, Titled, Vulkan, ModuleLoaded, FunctionLoaded,
    Recaptured, BuildTotals, Layer, ModelStack, AllocatorWatched, BlockReleased, BlockHeld, HostMemoryGone,
    CodeUnloaded, SettingChanged, WarmUps, GraphsWanted, FailedArguments, LaunchVariables, NodesRan,
    InstrumentedCopyMade, NodesInFlight, CounterSamples>;

// Calls `use` with the record that `ref` stands for.
template <class Use>
void visit(RecordRef ref, Use use) {
  static constexpr auto kByNumber = []<size_t... Number>(std::index_sequence<Number...>) {
    static_assert(((std::variant_alternative_t<Number, Record>::kNumber == Number) && ...));
    return std::array<void (*)(const void*, Use&), sizeof...(Number)>{[](const void* record, Use& with) {
      with(*static_cast<const std::variant_alternative_t<Number, Record>*>(record));
    }...};
  }(std::make_index_sequence<std::variant_size_v<Record>>());
  kByNumber[ref.number](ref.record, use);
}

}  // namespace ctrace::record
