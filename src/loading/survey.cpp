#include "loading/survey.h"

#include <algorithm>
#include <map>

#include "model/overloaded.h"
#include "model/wait_calls.h"
#include "recording/decoder.h"
#include "recording/reader.h"

namespace ctrace {
namespace {

template <class... Records>
bool is_one_of(uint64_t type) {
  return ((type == Records::kNumber) || ...);
}

class Surveyor {
 public:
  explicit Surveyor(Survey& survey) : survey_(survey) {}

  void take_chunk(std::string_view records) {
    while (!records.empty()) {
      std::string_view bytes = records;
      const std::optional<uint64_t> type = skip_record(records);
      if (!type) {
        survey_.is_damaged = true;
        return;
      }
      survey_.memory += memory_of_record(*type, bytes.size() - records.size());
      survey_.calls += type == record::Call::kNumber ? 1 : 0;
      if (is_wanted(*type) && decode_record(bytes, record_)) take_record();
    }
  }

  void conclude() {
    if (device_)
      survey_.identity.gpu = visible_as_[*device_].empty() ? std::to_string(*device_) : visible_as_[*device_];
    survey_.memory +=
        std::min(recaptured_, kMostNodesSpelledOut) * memory_of_record(record::NodeAdded::kNumber, 0);
  }

 private:
  [[nodiscard]] bool is_wanted(uint64_t type) const {
    return is_one_of<record::String, record::Process, record::Vulkan, record::Device, record::ClockAnchor,
                     record::Count, record::End>(type) ||
           (type == record::Recaptured::kNumber && recaptured_ < kMostNodesSpelledOut) ||
           (!device_ &&
            is_one_of<record::KernelRan, record::CopyRan, record::MemsetRan, record::GraphRan>(type));
  }

  void take_record() {
    std::visit(
        Overloaded{[&](const record::String& string) {
                     if (waits_for(string.text) != WaitsFor::kNothing)
                       survey_.waits.push_back(StringId{string.id});
                   },
                   [&](const record::Process& info) { survey_.identity.info = info; },
                   [&](const record::Vulkan& vulkan) { survey_.identity.vulkan = vulkan; },
                   [&](const record::Device& device) { visible_as_[device.index] = device.visible_as; },
                   [&](const record::ClockAnchor& anchor) {
                     survey_.last_time = std::max(survey_.last_time, anchor.time);
                     if (survey_.identity.epoch == 0)
                       survey_.identity.epoch = bounded_epoch(anchor.wall - anchor.time);
                   },
                   [&](const record::Count& count) {
                     survey_.is_damaged |= count.counter == Counter::kDamagedChunks;
                   },
                   [&](const record::End& end) {
                     survey_.last_time = std::max(survey_.last_time, end.time);
                     survey_.has_ended = true;
                   },
                   [&](const record::Recaptured& recaptured) { recaptured_ += recaptured.nodes; },
                   [&](const auto& other) {
                     if constexpr (requires { other.span.device; }) device_ = other.span.device;
                   }},
        record_);
  }

  Survey& survey_;
  record::Record record_;
  std::optional<uint32_t> device_;  // of its first work
  std::map<uint32_t, std::string> visible_as_;
  uint64_t recaptured_ = 0;
};

// Of two copies of a file, one may have been made while the process ran, or before it was finished.
auto completeness_of(const Survey& survey) {
  return std::tuple(survey.has_ended, !survey.is_damaged, survey.last_time, survey.calls, survey.is_finished);
}

void leave_out_copies(std::vector<Survey>& surveys) {
  std::vector<Survey> kept;
  std::map<std::tuple<int64_t, std::string, uint32_t, std::optional<uint32_t>>, size_t> positions;
  for (Survey& survey : surveys) {
    const record::Process& info = survey.identity.info;
    const auto [entry, added] =
        positions.try_emplace({survey.identity.epoch, info.host, info.pid, info.rank}, kept.size());
    // A file without an epoch is too damaged to recognise as a copy.
    if (added || survey.identity.epoch == 0) {
      kept.push_back(std::move(survey));
      continue;
    }
    Survey& best = kept[entry->second];
    if (completeness_of(survey) > completeness_of(best)) std::swap(survey, best);
    best.notices.push_back(survey.identity.file.string() + " was skipped: it is a copy of " +
                           best.identity.file.string());
  }
  surveys = std::move(kept);
}

}  // namespace

uint64_t memory_of_record(uint64_t type, size_t bytes) {
  if (type == record::NodeAdded::kNumber) return 850 + (2 * bytes);
  if (type == record::Call::kNumber) return 150;
  if (is_one_of<record::KernelRan, record::CopyRan, record::MemsetRan, record::GraphRan>(type)) return 180;
  if (is_one_of<record::NodeParamsSet, record::CaptureBegan, record::Origin>(type)) return 700 + (2 * bytes);
  if (is_one_of<record::NodesRan, record::CounterSamples>(type)) return 200 + (12 * bytes);
  return 250 + (4 * bytes);
}

Survey survey_file(const std::filesystem::path& file) {
  const Reader reader(file);
  Survey survey{.identity = {}, .is_finished = reader.header().is_finished()};
  survey.identity.file = file;
  survey.identity.epoch = bounded_epoch(reader.header().epoch);
  Surveyor surveyor(survey);
  reader.for_each_chunk([&](const ChunkHeader&, std::string_view records) { surveyor.take_chunk(records); });
  surveyor.conclude();
  return survey;
}

void arrange(std::vector<Survey>& surveys) {
  leave_out_copies(surveys);
  // A file that has lost its epoch would put the timeline's start in 1970.
  const int64_t latest =
      std::ranges::max(surveys | std::views::transform([](const Survey& one) { return one.identity.epoch; }));
  for (Survey& survey : surveys) {
    if (survey.identity.epoch == 0) survey.identity.epoch = latest;
  }
  std::ranges::stable_sort(surveys, {}, [](const Survey& survey) {
    // Helpers that ran nothing come last.
    const Process::Identity& identity = survey.identity;
    return std::tuple(identity.info.rank, identity.gpu.empty(), identity.gpu.size(), identity.gpu,
                      identity.epoch);
  });
}

}  // namespace ctrace
