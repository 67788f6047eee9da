#include "injection/frameworks/model_origins.h"

#include <algorithm>
#include <array>
#include <bit>
#include <unordered_map>

#include "injection/host/threads.h"
#include "injection/origins/annotations.h"

namespace ctrace::injection {
namespace {

struct EagerLaunches {
  static constexpr size_t kMostKept = 1U << 17U;

  std::unordered_map<uint64_t, ForwardPlace> places;  // by fingerprint
  std::array<std::pair<uint64_t, ForwardPlace>, 2048>
      recent{};                                      // the same, at one miss of the processor's cache
  std::unordered_map<const void*, uint64_t> counts;  // by function

  // The stride is prime, so that it does not keep meeting one layer of a loop.
  bool is_sample(const void* function) {
    constexpr uint64_t kFirstFew = 8;
    constexpr uint64_t kStride = 61;
    if (counts.size() > kMostKept) counts.clear();
    const uint64_t count = counts[function]++;
    return count < kFirstFew || count % kStride == 0 || (count < kStride && std::has_single_bit(count));
  }
};

}  // namespace

void ModelOrigins::start() {
  if (origins_.python() == nullptr) return;
  pytorch_ = std::make_unique<PyTorch>(output_, origins_,
                                       [this] { return quick_place(std::nullopt).value_or(ForwardPlace()); });
  pytorch_->start();
}

ForwardPlace ModelOrigins::place_of(record::Origin origin, const std::optional<ForwardPlace>& node) {
  std::span<const LivePythonFrame> frames = origins_.current_python_frames();
  const ForwardPlace forward = node.value_or(ForwardPlace());
  // Where backward runs on the thread that called it, the forward operation's stack says more than that call.
  if (forward.origin != OriginId{}) {
    frames = {frames.begin(), std::ranges::find(frames, "_engine_run_backward",
                                                [](const auto& frame) { return frame.function.bytes; })};
  }
  origin.python_stack = origins_.python_stack_of(frames);
  if (!frames.empty() && pytorch_)
    origin.model_stack = pytorch_->model_stack_of(origin.python_stack, frames, forward);
  origin.backward = node.has_value();
  origin.forward = forward.origin;
  return {.origin = origins_.id_of(origin), .model_stack = origin.model_stack};
}

OriginId ModelOrigins::current() {
  record::Origin origin{.native_stack = origins_.current_native_stack(),
                        .range_path = origins_.current_range_path(),
                        .collecting = PythonThread::is_collecting_garbage()};
  const std::optional<ForwardPlace> node = running_node();
  const OriginId backward_call = pytorch_ ? pytorch_->backward_call() : OriginId{};
  if (backward_call != OriginId{} && (node || origins_.current_python_frames().empty()))
    origin.backward_call = backward_call;
  return place_of(origin, node).origin;
}

OriginId ModelOrigins::quickly() { return quick_place(running_node()).value_or(ForwardPlace()).origin; }

uint64_t ModelOrigins::current_stacks() {
  return mix(mix(0, origins_.current_native_stack()),
             origins_.python_stack_of(origins_.current_python_frames()));
}

std::string ModelOrigins::current_line() {
  for (const LivePythonFrame& frame : origins_.current_python_frames()) {
    const std::string file = frame.file.utf8();
    if (file.find("-packages/") == std::string::npos && file.find("/lib/python") == std::string::npos)
      return file.substr(file.rfind('/') + 1) + ":" + std::to_string(frame.line);
  }
  return "";
}

// Origins are kept permanently, so those of eager work may take only a part of the file.
bool ModelOrigins::has_room_for_eager_origin() {
  constexpr uint64_t kBytesOfLimitForEach = 2048;
  return eager_origins_ <
         std::min<uint64_t>(EagerLaunches::kMostKept, output_.recorder.size_limit() / kBytesOfLimitForEach);
}

// Nothing if only the native stack could tell.
std::optional<ForwardPlace> ModelOrigins::quick_place(const std::optional<ForwardPlace>& node) {
  const uint64_t frames = origins_.python() == nullptr ? 0 : fingerprint_python_frames(*origins_.python());
  const uint64_t ranges = output_.options.origins.nvtx ? fingerprint_located_ranges() : 0;
  if (frames == 0 && ranges == 0 && (!node || node->origin == OriginId{})) return std::nullopt;
  const uint64_t fingerprint = mix(frames + ranges, node ? number(node->origin) + uint64_t{1} : 0);
  auto& own = per_thread<EagerLaunches>();
  auto& recent = own.recent.at((fingerprint >> 32U) % own.recent.size());
  if (recent.first == fingerprint) return recent.second;
  auto& places = own.places;
  if (const auto known = places.find(fingerprint); known != places.end()) return (recent = *known).second;
  if (!has_room_for_eager_origin()) return ForwardPlace();
  if (places.size() > EagerLaunches::kMostKept) places.clear();
  const ForwardPlace place =
      place_of({.range_path = ranges == 0 ? 0 : origins_.current_range_path(/*only_located=*/true)}, node);
  if (number(place.origin) > newest_eager_origin_) {
    newest_eager_origin_ = number(place.origin);
    ++eager_origins_;
  }
  return places[fingerprint] = place;
}

OriginId ModelOrigins::of_eager_work(const void* function) {
  const std::optional<ForwardPlace> node = running_node();
  if (const std::optional<ForwardPlace> place = quick_place(node)) return place->origin;
  if (!output_.options.origins.native || !per_thread<EagerLaunches>().is_sample(function)) return {};
  return place_of({.native_stack = origins_.current_native_stack()}, node).origin;
}

}  // namespace ctrace::injection
