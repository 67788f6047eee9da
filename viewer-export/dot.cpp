#include "viewer-export/dot.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <functional>
#include <nlohmann/json.hpp>

#include "analysis/graph_groups.h"
#include "analysis/naming.h"
#include "analysis/units.h"
#include "model/utf8.h"
#include "report/text.h"
#include "viewer-export/node_arguments.h"
#include "viewer-export/output.h"
#include "viewer-export/picture.h"

namespace ctrace {
namespace {

constexpr const char* kCritical = R"(, color="#1a56db", penwidth=3)";
constexpr size_t kLongestLine = 60;
constexpr size_t kLongestTooltipLine = 400;

// Graphviz reads backslash escapes and HTML entities even in a quoted string.
std::string escaped(std::string_view text, size_t longest) {
  std::string safe;
  for (const char c : shortened(printable(text), longest)) {
    if (c == '"' || c == '\\') safe += '\\';
    safe += c == '&' ? std::string("&amp;") : std::string(1, c);
  }
  return safe;
}

class DotWriter {
 public:
  DotWriter(const Profile& profile, bool folded, std::string prefix, std::string& text)
      : profile_(profile),
        process_(*profile.process),
        graph_(fold(profile, folded)),
        heat_(graph_),
        prefix_(std::move(prefix)),
        text_(text),
        items_in_(graph_.boxes.size()),
        boxes_in_(graph_.boxes.size()) {
    for (uint32_t item = 0; item < graph_.items.size(); ++item)
      items_in_[graph_.items[item].box].push_back(item);
    for (uint32_t box = 1; box < graph_.boxes.size(); ++box)
      boxes_in_[graph_.boxes[box].parent].push_back(box);
  }

  void write(const std::string& title) {
    write_box(0, title);
    for (const FoldedGraph::Edge& edge : graph_.edges) write_edge(edge);
    for (uint32_t box = 0; box < graph_.boxes.size(); ++box) {
      if (const uint32_t owner = graph_.boxes[box].owner; owner != kNone)
        text_ += fmt::format("n{0}_{1} -> a{0}_{2} [style=dotted, arrowhead=none, lhead=cluster_{0}_{2}];\n",
                             prefix_, owner, box);
    }
  }

 private:
  void write_box(uint32_t box, const std::string& title) {
    const bool repeats = graph_.boxes[box].repeats > 1;
    text_ += fmt::format("subgraph cluster_{}_{} {{\nlabel=\"{}\";\nstyle={};\n", prefix_, box,
                         escaped(title, kLongestTooltipLine), repeats ? "dashed" : "solid");
    if (!repeats) text_ += fmt::format("a{}_{} [shape=point, style=invis, label=\"\"];\n", prefix_, box);
    for (const uint32_t item : items_in_[box]) write_node(item);
    for (const uint32_t inner : boxes_in_[box]) write_box(inner, graph_.boxes[inner].label);
    text_ += "}\n";
  }

  void write_node(uint32_t number) {
    const FoldedGraph::Item& item = graph_.items[number];
    const Node& node = profile_.node(item.slots.front());
    std::string label =
        escaped(node_text(node.made_as) + "  " + node_label(process_, *node.params), kLongestLine);
    if (const auto* kernel = node.as<KernelNode>())
      label += fmt::format("\\ngrid {}, block {}", size_text(kernel->grid), size_text(kernel->block));
    if (const std::string& origin = process_.origin(node.created.origin).text; !origin.empty())
      label += "\\n" + escaped(origin, kLongestLine);
    if (!profile_.samples.empty()) label += "\\n" + time_text(profile_, item);
    std::string tooltip;
    const Json fields = params_arguments(process_, *node.params, node.params_set.sequence);
    for (const auto& field : fields.items()) {
      tooltip +=
          escaped(field.key() + ": " +
                      (field.value().is_string() ? field.value().get<std::string>() : to_text(field.value())),
                  kLongestTooltipLine) +
          "\\n";
    }
    text_ += fmt::format("n{}_{} [label=\"{}\", tooltip=\"{}\", style=\"filled{}\", fillcolor=\"{}\"{}];\n",
                         prefix_, number, label, tooltip, node.is_timed() ? "" : ",rounded",
                         heat_.colour_of(item), item.critical ? kCritical : "");
  }

  void write_edge(const FoldedGraph::Edge& edge) {
    const std::string kind = edge_text(edge.kind);
    text_ += fmt::format("n{0}_{1} -> n{0}_{2} [style={3}{4}];\n", prefix_, edge.from, edge.to,
                         kind.empty() ? "solid" : "dashed, label=\"" + kind + "\"",
                         edge.critical ? kCritical : "");
  }

  const Profile& profile_;
  const Process& process_;
  FoldedGraph graph_;
  Heat heat_;
  std::string prefix_;
  std::string& text_;
  std::vector<std::vector<uint32_t>> items_in_;  // by box
  std::vector<std::vector<uint32_t>> boxes_in_;
};

void write_dot(const Export& what, std::string& buffer, const std::function<void()>& drain) {
  buffer =
      "digraph graphs {\ncompound=true;\nlabeljust=l;\nfontname=Helvetica;\nnode [shape=box, "
      "fontname=Helvetica];\nedge [fontname=Helvetica];\n";
  for (size_t number = 0; const Profile& profile : profile_graphs(what.trace, what.choice.graph)) {
    DotWriter(profile, !what.choice.unfolded, std::to_string(number++), buffer)
        .write(title_of(what.trace, profile));
    drain();
  }
  buffer += "}\n";
}

// It has no name, so that nothing is left if we are killed.
File file_in_memory() {
  const int memory = memfd_create("graph", MFD_CLOEXEC);
  if (memory < 0) throw_file_error("create", "a file in memory", errno);
  const std::unique_ptr<const int, void (*)(const int*)> closer(&memory, [](const int* one) { close(*one); });
  return {"/proc/self/fd/" + std::to_string(memory), O_RDWR};
}

std::string run_graphviz(std::string_view dot) {
  const File from = file_in_memory();
  const File to = file_in_memory();
  from.write_at(0, dot);
  std::array<std::string, 2> words = {"dot", "-Tsvg"};
  const std::array<char*, 3> arguments = {words[0].data(), words[1].data(), nullptr};
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, from.descriptor(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, to.descriptor(), STDOUT_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, "dot", &files, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0)
    throw std::runtime_error(
        "cannot run Graphviz's `dot`, which draws .svg files; install Graphviz, or export .html, which does "
        "not need it");
  int status = 0;
  waitpid(child, &status, 0);
  std::string svg = to.read_at(0, to.size());
  // A picture that is missing or truncated must not replace the file.
  if (status != 0 || svg.rfind("</svg>") == std::string::npos)
    throw std::runtime_error(
        "Graphviz could not draw the graphs; pick one graph with --graph, or export .html");
  return svg;
}

}  // namespace

void export_dot(const Export& what, const std::filesystem::path& path) {
  Output output(path);
  write_dot(what, output.buffer(), [&] { output.drain(); });
  output.commit();
}

void export_svg(const Export& what, const std::filesystem::path& path) {
  std::string dot;
  write_dot(what, dot, [] {});
  std::string svg = run_graphviz(dot);
  Output output(path);
  output.buffer() = std::move(svg);
  output.commit();
}

}  // namespace ctrace
