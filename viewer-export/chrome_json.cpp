#include "viewer-export/chrome_json.h"

#include <fcntl.h>

#include <zlib.h>
#include <array>
#include <charconv>
#include <memory>
#include <set>

#include "viewer-export/output.h"
#include "viewer-export/timeline.h"

namespace ctrace {
namespace {

// A few numbers and fixed words, put together without the checks of a std::string.
class Piece {
 public:
  // NOLINTNEXTLINE(modernize-use-equals-default, cppcoreguidelines-pro-type-member-init): so it is not zeroed
  Piece() {}

  [[nodiscard]] std::string_view text() const { return {bytes_.data(), size_}; }

  Piece& add(std::string_view words) {
    size_ += words.copy(bytes_.data() + size_, words.size());
    return *this;
  }

  Piece& add(uint64_t value) {
    size_ =
        static_cast<size_t>(std::to_chars(bytes_.data() + size_, bytes_.end(), value).ptr - bytes_.data());
    return *this;
  }

  Piece& add_microseconds(Nanoseconds time) {
    const auto value = static_cast<uint64_t>(time);
    const auto digit = [&](uint64_t place) { return static_cast<char>('0' + (value / place % 10)); };
    const std::array fraction = {'.', digit(100), digit(10), digit(1)};
    return add(value / 1000).add({fraction.data(), fraction.size()});
  }

  // Perfetto 47 truncates dur * 1000, which makes 1.001 into 1000 ns. One more digit is right in every
  // version.
  Piece& add_duration(Nanoseconds duration) {
    add_microseconds(duration);
    return static_cast<Nanoseconds>(static_cast<double>(duration) / 1000 * 1000) == duration ? *this
                                                                                             : add("1");
  }

  Piece& add_place(Track track, Nanoseconds time) {
    return add(R"(,"pid":)")
        .add(track.pid)
        .add(R"(,"tid":)")
        .add(track.tid)
        .add(R"(,"ts":)")
        .add_microseconds(time);
  }

 private:
  std::array<char, 192> bytes_;
  size_t size_ = 0;
};

class ChromeJson final : public TimelineSink {
 public:
  explicit ChromeJson(Output& output) : output_(output), text_(output.buffer()) {}

  void process(uint32_t pid, const std::string& name) override { metadata("process", {.pid = pid}, name); }
  void thread(Track track, const std::string& name) override { metadata("thread", track, name); }

  void slice(const Style& style, const Slice& slice) override {
    count_slice();
    Piece place;
    place.add_place(slice.track, slice.start);
    put_opening(Piece().add(R"({"ph":"X")").add(place.text()).add(R"(,"dur":)").add_duration(slice.duration));
    put_style(style, slice.arguments);
    for (const Arrow& arrow : slice.arrows_in) put_arrow(R"({"ph":"f","bp":"e")", place, arrow);
    for (const Arrow& arrow : slice.arrows_out) put_arrow(R"({"ph":"s")", place, arrow);
  }

  void instant(const Style& style, Track track, Nanoseconds time) override {
    put_opening(Piece().add(R"({"ph":"i","s":"t")").add_place(track, time));
    put_style(style, {});
  }

  void counter(uint32_t pid, std::string_view name, std::string_view unit, Nanoseconds time,
               uint64_t value) override {
    put_opening(Piece().add(R"({"ph":"C")").add_place({.pid = pid}, time));
    text_.append(R"(,"name":")").append(name).append(R"(","args":{")").append(unit).append("\":");
    text_ += Piece().add(value).add("}}").text();
  }

 private:
  void separate() {
    output_.drain();
    text_ += std::exchange(separator_, ",\n");
  }

  void metadata(const std::string& kind, Track track, const std::string& name) {
    const auto write = [&](const std::string& event, const Json& arguments) {
      separate();
      text_ += to_text(
          {{"ph", "M"}, {"name", event}, {"pid", track.pid}, {"tid", track.tid}, {"args", arguments}});
    };
    write(kind + "_name", {{"name", name}});
    write(kind + "_sort_index", {{"sort_index", declared_++}});
  }

  // Separates it from the last event.
  void put_opening(const Piece& opening) {
    separate();
    text_ += opening.text();
  }

  void put_style(const Style& style, std::span<const Argument> arguments) {
    if (style.serialised.empty()) {
      style.serialised = R"(,"cat":")" + std::string(style.category) + R"(","name":)" + to_text(style.name) +
                         R"(,"args":)" + to_text(style.arguments);
      style.serialised.pop_back();
    }
    text_ += style.serialised;
    for (const Argument& argument : arguments) {
      text_ += Piece()
                   .add(text_.back() == '{' ? "\"" : ",\"")
                   .add(argument.name)
                   .add("\":")
                   .add(argument.value)
                   .text();
    }
    text_ += "}}";
  }

  // Both ends lie at the start of their slice, and follow it in the file: any other place can bind elsewhere.
  void put_arrow(std::string_view opening, const Piece& place, const Arrow& arrow) {
    const std::string_view kind = arrow.kind == ArrowKind::kLaunch ? R"(,"cat":"ac2g","name":"launch","id":)"
                                                                   : R"(,"cat":"edge","name":"edge","id":)";
    put_opening(Piece().add(opening).add(place.text()).add(kind).add(arrow.id).add("}"));
  }

  Output& output_;
  std::string& text_;
  std::string_view separator_ = "\n";
  uint32_t declared_ = 0;
};

// Holistic Trace Analysis finds a file's rank by these words, and needs the space.
std::string rank_field(const Trace& trace) {
  std::set<std::optional<uint32_t>> ranks;
  for (const Process& process : trace.processes) ranks.insert(process.identity.info.rank);
  if (ranks.size() != 1) return "";
  const std::optional<uint32_t> rank = *ranks.begin();
  return rank ? R"(,"distributedInfo":{"rank": )" + std::to_string(*rank) + "}" : "";
}

}  // namespace

bool is_foreign_json(const std::filesystem::path& path) {
  if (!std::filesystem::is_regular_file(path)) return std::filesystem::exists(path);
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) throw_file_error("open", path, errno);
  std::string opening(100, '\0');
  gzread(file.get(), opening.data(), static_cast<unsigned>(opening.size()));
  return opening.find(R"("cuptiTrace":)") == std::string::npos;
}

void export_chrome_json(const Export& what, const std::filesystem::path& path) {
  Output output(path);
  output.buffer() = R"({"displayTimeUnit":"ns","baseTimeNanoseconds":)" +
                    std::to_string(what.trace.base_time()) + R"(,"cuptiTrace":)" + to_text(provenance(what)) +
                    rank_field(what.trace) + R"(,"traceEvents":[)";
  ChromeJson sink(output);
  draw_timeline(what, sink, what.progress);
  output.buffer() += "\n]}\n";
  output.commit();
}

}  // namespace ctrace
