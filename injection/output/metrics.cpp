#include "injection/output/metrics.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>
#include <utility>

#include "options/launcher.h"

namespace ctrace::injection {
namespace {

std::string label(std::string_view name, std::string_view value) {
  std::string text = std::string(name) + "=\"";
  for (const char c : value) {
    if (c == '\\' || c == '"' || c == '\n') text += '\\';
    text += c == '\n' ? 'n' : c;
  }
  return text + '"';
}

}  // namespace

Metrics::Series& Metrics::series_of(ExecutableId executable) {
  const auto own = series_.find(executable);
  return own == series_.end() ? series_[ExecutableId{}] : own->second;
}

// A destroyed executable's series may be dropped, but Prometheus keeps each that it has seen.
void Metrics::note_instantiated(ExecutableId executable, const std::string& source) {
  const std::scoped_lock lock(mutex_);
  if (!is_on() || series_made_ == kMostGraphsEver) return;
  const auto own_series = [&] { return series_.size() - series_.count(ExecutableId{}); };
  const auto gone = std::ranges::find_if(series_, [](const auto& one) { return one.second.is_destroyed; });
  if (own_series() == kMostGraphs && gone != series_.end()) series_.erase(gone);
  if (own_series() == kMostGraphs) return;
  series_[executable].source = source;
  ++series_made_;
}

void Metrics::note_destroyed(ExecutableId executable) {
  const std::scoped_lock lock(mutex_);
  if (const auto own = series_.find(executable); own != series_.end()) own->second.is_destroyed = true;
}

void Metrics::forget_unfinished() {
  const std::scoped_lock lock(mutex_);
  unfinished_.clear();
}

void Metrics::note_launch(ExecutableId executable, Correlation call, Nanoseconds time) {
  constexpr size_t kMostUnfinished = 65'536;
  if (!is_on()) return;
  const std::scoped_lock lock(mutex_);
  ++series_of(executable).launches;
  if (auto& waiting = unfinished_[executable]; waiting.size() < kMostUnfinished)
    waiting.push_back({call, time});
}

void Metrics::take_back_launch(ExecutableId executable) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = unfinished_.find(executable); found != unfinished_.end() && !found->second.empty())
    found->second.pop_back();
}

// An executable's replays end in order.
void Metrics::note_replay(ExecutableId executable, Correlation call, std::optional<Nanoseconds> duration) {
  if (!is_on()) return;
  const std::scoped_lock lock(mutex_);
  if (const auto found = unfinished_.find(executable); found != unfinished_.end()) {
    while (!found->second.empty() && found->second.front().call <= call) found->second.pop_front();
  }
  if (!duration) return;
  Series& series = series_of(executable);
  const auto* bound = std::ranges::lower_bound(kBounds, static_cast<double>(*duration) / 1e9);
  ++series.replays.at(static_cast<size_t>(bound - kBounds.begin()));
  series.replay_time += *duration;
}

std::string Metrics::text(bool is_running) {
  const Nanoseconds now = recorder_.now();
  std::unique_lock lock(mutex_);
  const std::map<ExecutableId, Series> all = series_;
  std::erase_if(unfinished_, [](const auto& one) { return one.second.empty(); });
  Nanoseconds oldest = now;
  for (const auto& [executable, waiting] : unfinished_) {
    if (is_running) oldest = std::min(oldest, waiting.front().since);
  }
  lock.unlock();

  std::string process = label("pid", std::to_string(getpid()));
  if (const std::optional<uint32_t> rank = launcher_rank())
    process += "," + label("rank", std::to_string(*rank));
  const auto labels_of = [&](ExecutableId id, const Series& series) {
    return process + "," + label("graph", id == ExecutableId{} ? "other" : std::to_string(number(id))) + "," +
           label("source", series.source);
  };
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out.precision(12);
  const auto describe = [&](const char* name, const char* type, const char* help) {
    out << "# HELP cupti_trace_" << name << ' ' << help << "\n# TYPE cupti_trace_" << name << ' ' << type
        << '\n';
  };
  const auto sample = [&](const char* name, const std::string& labels, auto value) {
    out << "cupti_trace_" << name << '{' << labels << "} " << value << '\n';
  };
  const auto single = [&](const char* name, const char* type, const char* help, auto value) {
    describe(name, type, help);
    sample(name, process, value);
  };
  single("running", "gauge", "1 while the process runs, and 0 after a clean exit.", is_running ? 1 : 0);
  single("updated_timestamp_seconds", "gauge", "When this file was written.", wall_time() / 1'000'000'000);
  single("eager_launches_total", "counter", "Kernels, copies and memsets launched outside graphs.",
         eager_launches_.load());
  single("captures_total", "counter", "Stream captures started.", captures_.load());
  single("failures_total", "counter", "CUDA calls that failed.", failures_.load());
  single("oldest_unfinished_replay_seconds", "gauge",
         "Time since the launch of the oldest replay that is not known to have finished.",
         static_cast<double>(now - oldest) / 1e9);
  describe("graph_launches_total", "counter", "Launches of an executable graph.");
  for (const auto& [id, series] : all) sample("graph_launches_total", labels_of(id, series), series.launches);
  describe("replay_seconds", "histogram", "GPU time of the replays that were timed at graph level.");
  for (const auto& [id, series] : all) {
    const std::string labels = labels_of(id, series);
    uint64_t replays = 0;
    for (size_t bucket = 0; bucket < series.replays.size(); ++bucket) {
      out << "cupti_trace_replay_seconds_bucket{" << labels << ",le=\"";
      bucket < kBounds.size() ? out << kBounds.at(bucket) : out << "+Inf";
      out << "\"} " << (replays += series.replays.at(bucket)) << '\n';
    }
    sample("replay_seconds_sum", labels, static_cast<double>(series.replay_time) / 1e9);
    sample("replay_seconds_count", labels, replays);
  }
  return out.str();
}

// Each process needs a file of its own, so it takes the first of NAME.prom, NAME-1.prom, ... that no other
// has.
void Metrics::claim_file() {
  constexpr int kMostProcesses = 1024;
  for (int slot = 0; slot < kMostProcesses; ++slot) {
    file_ = wanted_;
    if (slot != 0)
      file_.replace_filename(wanted_.stem().string() + "-" + std::to_string(slot) +
                             wanted_.extension().string());
    const File& claim =
        claim_.emplace(file_.parent_path() / ("." + file_.filename().string() + ".lock"), O_RDWR | O_CREAT);
    if (lockf(claim.descriptor(), F_TLOCK, 0) == 0) return;  // which a forked child does not inherit
    const int error = errno;
    claim_.reset();
    if (error != EAGAIN && error != EACCES) throw_file_error("lock", file_, error);
  }
  throw_file_error("find an unused file name next to", wanted_, EEXIST);
}

// A process that only starts others would take the first name from the one that does the work.
bool Metrics::has_seen_work() {
  const std::scoped_lock lock(mutex_);
  return !series_.empty() || eager_launches_ != 0 || captures_ != 0 || failures_ != 0;
}

void Metrics::write(bool is_running) {
  if (!is_on() || is_writing_.exchange(true)) return;
  try {
    if (!claim_ && has_seen_work()) claim_file();
    if (claim_) {
      ReplacementFile file(file_);
      file.append(text(is_running));
      file.commit();
    }
  } catch (const std::runtime_error& error) {
    if (!std::exchange(has_failed_, true))
      recorder_.warn(std::string("metrics are not written: ") + error.what() +
                     "; pass a writable file to --metrics");
  }
  is_writing_ = !is_running;
}

}  // namespace ctrace::injection
