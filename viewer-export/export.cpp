#include "viewer-export/export.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "recording/folder.h"
#include "viewer-export/chrome_json.h"
#include "viewer-export/dot.h"
#include "viewer-export/html.h"
#include "viewer-export/pftrace.h"

namespace ctrace {
namespace {

struct Format {
  std::string_view ending;
  uint64_t most_slices;  // of a timeline; 0 for a picture of graphs
  void (*write)(const Export& what, const std::filesystem::path& path);
};

constexpr auto kFormats = std::to_array<Format>({
    {".json", 1'000'000, export_chrome_json},
    {".json.gz", 1'000'000, export_chrome_json},
    {".pftrace", 5'000'000, export_pftrace},
    {".dot", 0, export_dot},
    {".svg", 0, export_svg},
    {".html", 0, export_html},
});

const Format& format_of(const std::filesystem::path& path) {
  const auto* format = std::ranges::find_if(
      kFormats, [&](const Format& known) { return has_ending(path.native(), known.ending); });
  if (format != kFormats.end()) return *format;
  throw std::runtime_error("cannot tell the format of " + path.string() + "; use one of the extensions " +
                           export_endings());
}

}  // namespace

std::string export_endings() {
  std::string endings;
  for (const Format& format : kFormats) endings.append(endings.empty() ? "" : ", ").append(format.ending);
  return endings + ", .sqlite, " + std::string(kParquetEnding);
}

void check_export(const ExportChoice& choice, const std::filesystem::path& path) {
  const bool is_timeline = format_of(path).most_slices != 0;
  if (!is_timeline && (choice.detail.from || choice.detail.to || choice.detail.most_slices))
    throw std::runtime_error(
        "--from, --to and --max-slices do not apply to this format, which has no time axis; use them with a "
        ".json or .pftrace file");
  if (is_timeline && (!choice.graph.empty() || choice.unfolded))
    throw std::runtime_error(
        "--graph and --unfolded do not apply to a timeline; use them with a .html, .svg or .dot file");
}

std::string export_trace(Export what, const std::filesystem::path& path) {
  const Format& format = format_of(path);
  if (format.most_slices != 0)
    what.detail = choose_detail(what.trace, what.choice.detail, format.most_slices);
  format.write(what, path);
  if (what.detail.left_out.empty()) return "";
  return "  left out so that a browser can open the timeline: " + what.detail.left_out +
         "; to choose what is kept, use `cupti-trace export` with --from, --to or --max-slices\n";
}

}  // namespace ctrace
