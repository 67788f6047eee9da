#include "loading/parts/topics.h"

namespace ctrace {
namespace {

using Kind = Topic::Kind;

template <class Record, class... Others>
constexpr bool kIsOneOf = (std::is_same_v<Record, Others> || ...);

template <class Record>
Kind kind_of(const Record& one, bool is_evictable) {
  using namespace record;
  if constexpr (kIsOneOf<Record, GraphCreated, GraphDestroyed, GraphCloned, NodeAdded, NodeAttributesSet,
                         NodeAttributesCopied, NodeDestroyed, EdgesChanged, ConditionalHandleCreated,
                         CaptureBegan, CaptureEnded, Recaptured, Instantiated, ExecutableDestroyed>) {
    return Kind::kBuilding;
  } else if constexpr (kIsOneOf<Record, NodeParamsSet, NodeEnabled, Updated>) {
    return std::is_same_v<Record, NodeParamsSet> && one.executable == ExecutableId{} ? Kind::kBuilding
                                                                                     : Kind::kUpdate;
  } else if constexpr (kIsOneOf<Record, Launched, Uploaded, GraphRan, NodesRan, DeviceGraphRan>) {
    return Kind::kReplay;
  } else if constexpr (kIsOneOf<Record, KernelRan, CopyRan, MemsetRan>) {
    return one.span.node == NodeId{} ? Kind::kTimeline : Kind::kReplay;
  } else if constexpr (kIsOneOf<Record, Allocated, Freed, BlockHeld, LaunchVariables>) {
    return is_evictable ? Kind::kMemory : Kind::kEverywhere;
  } else if constexpr (kIsOneOf<Record, Annotation, CounterSamples, CaptureEvent, CaptureDependenciesSet,
                                UserObjectChanged>) {
    return Kind::kTimeline;
  } else if constexpr (std::is_same_v<Record, record::Call>) {
    return is_failure(one.result) ? Kind::kEverywhere : Kind::kTimeline;
  } else {
    return Kind::kEverywhere;
  }
}

void find_moment(const auto& one, Topic& topic) {
  if constexpr (requires { one.stamp; }) {
    topic.correlation = one.stamp.correlation;
    topic.time = one.stamp.time;
  } else if constexpr (requires { one.span.correlation; }) {
    topic.correlation = one.span.correlation;
    topic.time = one.span.start.value_or(0);
  } else if constexpr (requires { one.start; }) {
    topic.time = one.start;
    if constexpr (requires { one.correlation; }) topic.correlation = one.correlation;
  }
}

void find_subject(const auto& one, Topic& topic) {
  if constexpr (requires { one.graph; }) topic.graph = one.graph;
  if constexpr (requires { one.original; }) topic.graph = one.original;
  if constexpr (requires { one.node; }) topic.graph = graph_of(one.node);
  if constexpr (requires { one.edges; })
    topic.graph = one.edges.empty() ? GraphId{} : graph_of(one.edges.front().to);
  if constexpr (requires { one.span.node; }) topic.executable = ExecutableId{number(graph_of(one.span.node))};
  if constexpr (requires { one.executable; }) topic.executable = one.executable;
  if constexpr (requires { one.code; }) topic.has_failed = one.code != DriverResult{};
  if constexpr (requires { one.api == Api{} && one.result == 0; }) topic.has_failed = is_failure(one.result);
}

}  // namespace

Topic topic_of(const ChunkHeader& chunk, const record::Record& record) {
  return std::visit(
      [&]<class Record>(const Record& one) {
        Topic topic{.kind = kind_of(one, chunk.chunk_class == ChunkClass::kEvictable),
                    .is_end = kIsOneOf<Record, record::GraphDestroyed, record::ExecutableDestroyed>};
        find_moment(one, topic);
        find_subject(one, topic);
        if constexpr (std::is_same_v<Record, record::CaptureEnded>)
          topic.has_failed = one.result != DriverResult{};
        return topic;
      },
      record);
}

}  // namespace ctrace
