#include "viewer-export/export.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "viewer-export/chrome_json.h"
#include "viewer-export/dot.h"
#include "viewer-export/html.h"
#include "viewer-export/pftrace.h"

namespace ctrace {
namespace {

struct Format {
  std::string_view ending;
  bool draws_graphs;
  void (*write)(const Export& what, const std::filesystem::path& path);
};

constexpr auto kFormats = std::to_array<Format>({
    {".json", false, export_chrome_json},
    {".json.gz", false, export_chrome_json},
    {".pftrace", false, export_pftrace},
    {".dot", true, export_dot},
    {".svg", true, export_svg},
    {".html", true, export_html},
});

const Format& format_of(const std::filesystem::path& path) {
  const auto* format = std::ranges::find_if(
      kFormats, [&](const Format& known) { return path.string().ends_with(known.ending); });
  if (format != kFormats.end()) return *format;
  throw std::runtime_error("cannot tell the format of " + path.string() + "; end its name in one of " +
                           export_endings());
}

}  // namespace

std::string export_endings() {
  std::string endings;
  for (const Format& format : kFormats) endings.append(endings.empty() ? "" : ", ").append(format.ending);
  return endings;
}

void check_export(const ExportChoice& choice, const std::filesystem::path& path) {
  if (!format_of(path).draws_graphs && (!choice.graph.empty() || choice.unfolded))
    throw std::runtime_error(
        "a timeline shows all graphs and nodes; use --graph and --unfolded with a .html, .svg or .dot file");
}

void export_trace(const Export& what, const std::filesystem::path& path) {
  format_of(path).write(what, path);
}

}  // namespace ctrace
