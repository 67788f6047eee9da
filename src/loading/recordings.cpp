#include "loading/recordings.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "loading/parts/parts.h"
#include "loading/source_lines.h"
#include "options/output_name.h"

namespace ctrace {
namespace {

// Half the time of loading millions of nodes is page faults. So the heap is grown at once, untouched, and
// marked for huge pages.
void prepare_heap(uint64_t bytes) {
  constexpr uint64_t kWorthIt = 256U << 20U;
  const auto page = static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
  bytes = std::min(bytes, static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * page / 2);
  if (bytes < kWorthIt) return;
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
  void* heap = aligned_alloc(page, bytes / page * page);
  if (heap != nullptr) madvise(heap, bytes, MADV_HUGEPAGE);
  std::free(heap);
}

bool some_frame_matches(const Process& process, const std::string& pattern) {
  return std::ranges::any_of(process.source.origins | std::views::keys, [&](OriginId id) {
    return std::ranges::any_of(mixed_stack(process.source.stacks, process.strings, id),
                               [&](const Frame& frame) { return frame.matches(pattern); });
  });
}

}  // namespace

Recordings::Recordings(std::span<const std::filesystem::path> arguments, LoadChoice choice)
    : choice_(std::move(choice)) {
  const std::vector<std::filesystem::path> files = recording_files(arguments);
  surveys_.resize(files.size());
  Workers(std::vector<uint64_t>(files.size()), 0).run([&](size_t at) {
    surveys_[at] = survey_file(files[at]);
  });
  arrange(surveys_);
  added_.resize(surveys_.size());
  trace_.processes.resize(surveys_.size());
}

uint64_t Recordings::memory_of_all() const {
  uint64_t memory = 0;
  for (const Survey& survey : surveys_) memory += survey.memory;
  return memory;
}

void Recordings::read_within(uint64_t memory, const std::function<void(ProcessReader&)>& use,
                             const Progress& progress) {
  const uint64_t all = memory_of_all();
  is_whole_ = all <= memory;
  memory_read_ = 0;
  std::vector<uint64_t> needs(surveys_.size());
  std::ranges::transform(surveys_, needs.begin(), &Survey::memory);
  Workers workers(needs, memory);
  workers.run([&](size_t position) {
    double reported = 0;
    const auto report = [&](double share) {
      const std::scoped_lock lock(mutex_);
      memory_read_ += (share - std::exchange(reported, share)) * static_cast<double>(needs[position]);
      progress(memory_read_ / static_cast<double>(std::max<uint64_t>(all, 1)));
    };
    ProcessReader reader(*this, workers, position, memory, progress ? report : Progress());
    use(reader);
    if (!is_whole_) reader.release();
  });
}

void Recordings::read(const std::function<void(ProcessReader&)>& use, const Progress& progress) {
  // The rest is for sorting, for what `use` keeps, and for where the estimates fall short.
  read_within(choice_.memory / 5 * 3, use, progress);
}

void Recordings::load_whole(const Progress& progress) {
  if (is_whole_) return;
  prepare_heap(std::ranges::max(surveys_ | std::views::transform(&Survey::memory)));
  read_within(
      UINT64_MAX, [](ProcessReader& reader) { reader.for_each_part([](const Process&) {}); }, progress);
}

Process ProcessReader::load(const PartOfFile* part) {
  const Survey& survey = recordings_.surveys_[position_];
  Process loaded = load_process(survey.identity.file, {.user_code = recordings_.choice_.user_code,
                                                       .additions = additions_,
                                                       .progress = progress_,
                                                       .part = part});
  loaded.identity.epoch = survey.identity.epoch;
  return loaded;
}

void ProcessReader::complete(Process loaded) {
  const Survey& survey = recordings_.surveys_[position_];
  // The paths in one that came from elsewhere name other files here.
  if (loaded.identity.info.host == host_name() || !survey.is_finished) add_source_lines(loaded, additions_);
  loaded.status.notices.insert(loaded.status.notices.end(), survey.notices.begin(), survey.notices.end());
  if (!loaded.part.is_whole()) loaded.identity.gpu = survey.identity.gpu;
  for (const std::string& pattern : recordings_.choice_.user_code) {
    if (!some_frame_matches(loaded, pattern)) continue;
    const std::scoped_lock lock(recordings_.mutex_);
    recordings_.matched_.insert(pattern);
  }
  process() = std::move(loaded);
}

void ProcessReader::for_each_part(const std::function<void(const Process&)>& visit) {
  const Survey& survey = recordings_.surveys_[position_];
  additions_ = recordings_.symbolizer_.symbols_for(survey.identity.file);
  std::ranges::copy(recordings_.added_[position_], std::back_inserter(additions_));
  const std::unique_ptr<Parts> parts =
      survey.memory > memory_ ? Parts::split(survey, memory_, part_of(progress_, 0, 2)) : nullptr;
  if (parts == nullptr) {
    complete(load(nullptr));
  } else {
    const PartOfFile outline = parts->outline();
    complete(load(&outline));
    parts->for_each([&](const PartOfFile& part) { return load(&part); }, process(), visit,
                    part_of(progress_, 1, 2));
  }
  visit(process());
}

void ProcessReader::release() {
  Process& loaded = process();
  Process kept;
  kept.identity = std::move(loaded.identity);
  kept.status = std::move(loaded.status);
  kept.coverage = std::move(loaded.coverage);
  kept.coverage.histograms = std::vector<record::Histogram>();
  kept.coverage.build_totals.clear();
  kept.device.devices = std::move(loaded.device.devices);
  if (keeps_source_) {
    kept.source = std::move(loaded.source);
    kept.strings = std::move(loaded.strings);
    kept.host.threads = std::move(loaded.host.threads);
  }
  loaded = std::move(kept);
  // Each thread has a heap of its own, which would otherwise keep its largest size.
  if (recordings_.surveys_[position_].memory > memory_ / 32) malloc_trim(0);
}

Trace load_trace(std::span<const std::filesystem::path> arguments) {
  Recordings recordings(arguments);
  recordings.load_whole();
  return std::move(recordings.trace());
}

}  // namespace ctrace
