// The records that change a process's state, each with the moment at which it happened.
#pragma once

#include <variant>

#include "model/moment.h"
#include "recording/executable_records.h"
#include "recording/graph_records.h"
#include "recording/memory_records.h"
#include "recording/rebuild_records.h"
#include "recording/vulkan_records.h"

namespace ctrace {

struct Change {
  Moment moment;
  std::variant<
      record::DriverLog, record::GraphCreated, record::GraphDestroyed, record::GraphCloned, record::NodeAdded,
      record::NodeParamsSet, record::NodeAttributesSet, record::NodeAttributesCopied, record::NodeDestroyed,
      record::EdgesChanged, record::ConditionalHandleCreated, record::UserObjectChanged, record::CaptureBegan,
      record::CaptureEnded, record::CaptureDependenciesSet, record::CaptureEvent, record::Instantiated,
      record::Uploaded, record::Updated, record::NodeEnabled, record::ExecutableDestroyed, record::Allocated,
      record::Freed, record::ContextDestroyed, record::CaptureChecked, record::UncapturedWork,
      record::PageableMemory, record::ModuleLoaded, record::FunctionLoaded, record::Recaptured>
      record;
  bool is_evictable = false;
  bool is_left_out = false;  // not applied to the graphs: it belongs to one of Process::built.rebuilds
};

}  // namespace ctrace
