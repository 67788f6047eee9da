#include "viewer-export/dot.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "analysis/graph_selection.h"
#include "analysis/naming.h"
#include "report/text.h"
#include "viewer-export/node_arguments.h"
#include "viewer-export/output.h"

namespace ctrace {
namespace {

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
  DotWriter(const SelectedGraph& selected, std::string prefix, std::string& text)
      : process_(*selected.process),
        layout_(freeze(process_.graphs, selected.graph)),
        prefix_(std::move(prefix)),
        text_(text) {}

  void write_scope(uint32_t scope, const std::string& title) {
    text_ += fmt::format("subgraph cluster_{}_{} {{\nlabel=\"{}\";\n", prefix_, scope,
                         escaped(title, kLongestTooltipLine));
    text_ += fmt::format("{} [shape=point, style=invis, label=\"\"];\n", anchor_of(scope));
    for (const uint32_t slot : layout_.scopes[scope].slots) write_node(slot);
    for (const uint32_t slot : layout_.scopes[scope].slots) write_edges(slot);
    text_ += "}\n";
  }

 private:
  [[nodiscard]] std::string name_of_slot(uint32_t slot) const { return fmt::format("n{}_{}", prefix_, slot); }
  [[nodiscard]] std::string anchor_of(uint32_t scope) const { return fmt::format("a{}_{}", prefix_, scope); }

  void write_node(uint32_t slot) {
    const Node& node = *layout_.slots[slot].node;
    std::string label =
        escaped(node_text(node.made_as) + "  " + node_label(process_, *node.params), kLongestLine);
    if (const auto* kernel = node.as<KernelNode>())
      label += fmt::format("\\ngrid {}, block {}", size_text(kernel->grid), size_text(kernel->block));
    if (const std::string& origin = process_.origin(node.created.origin).text; !origin.empty())
      label += "\\n" + escaped(origin, kLongestLine);
    std::string tooltip;
    const Json fields = params_arguments(process_, *node.params, node.params_set.sequence);
    for (const auto& field : fields.items()) {
      tooltip +=
          escaped(field.key() + ": " +
                      (field.value().is_string() ? field.value().get<std::string>() : to_text(field.value())),
                  kLongestTooltipLine) +
          "\\n";
    }
    text_ += fmt::format("{} [label=\"{}\", tooltip=\"{}\"{}];\n", name_of_slot(slot), label, tooltip,
                         node.is_timed() ? "" : ", style=rounded");
  }

  void write_edges(uint32_t slot) {
    const Layout::Slot& here = layout_.slots[slot];
    for (size_t i = 0; i < here.after.size(); ++i) {
      const Dependency& edge = here.node->dependencies[i];
      const std::string kind = edge.type == EdgeType::kProgrammatic ? "programmatic, " : "";
      const std::string style =
          edge == Dependency{.node = edge.node}
              ? ""
              : fmt::format(" [style=dashed, label=\"{}port {}\"]", kind, edge.from_port);
      text_ += fmt::format("{} -> {}{};\n", name_of_slot(here.after[i]), name_of_slot(slot), style);
    }
    for (size_t i = 0; i < here.bodies.size(); ++i) {
      const uint32_t body = here.bodies[i];
      write_scope(body,
                  here.node->as<ConditionalNode>() != nullptr ? fmt::format("body {}", i) : "child graph");
      text_ += fmt::format("{} -> {} [style=dotted, arrowhead=none, lhead=cluster_{}_{}];\n",
                           name_of_slot(slot), anchor_of(body), prefix_, body);
    }
  }

  const Process& process_;
  Layout layout_;
  std::string prefix_;
  std::string& text_;
};

}  // namespace

void export_dot(const Export& what, const std::filesystem::path& path) {
  const Trace& trace = what.trace;
  const std::vector<SelectedGraph> graphs = select_graphs(trace, what.choice.graph);
  Output output(path);
  output.buffer() =
      "digraph graphs {\ncompound=true;\nfontname=Helvetica;\nnode [shape=box, fontname=Helvetica];\nedge "
      "[fontname=Helvetica];\n";
  for (size_t number = 0; const SelectedGraph& selected : graphs) {
    const std::string owner = trace.processes.size() == 1 ? "" : selected.process->name() + ": ";
    DotWriter(selected, std::to_string(number++), output.buffer())
        .write_scope(0, owner + graph_label(*selected.process, selected.graph));
    output.drain();
  }
  output.buffer() += "}\n";
  output.commit();
}

}  // namespace ctrace
