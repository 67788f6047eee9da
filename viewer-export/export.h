// Writes a trace in the format that a file's name asks for.
#pragma once

#include <filesystem>
#include <string>

#include "analysis/findings/diagnosis.h"
#include "model/trace.h"

namespace ctrace {

struct ExportChoice {
  std::string graph;  // for select_graphs(); only pictures take it
  bool unfolded = false;
};

struct Export {
  const Trace& trace;
  const Diagnosis& diagnosis;
  ExportChoice choice{};
};

// ".json, .json.gz, ..."
std::string export_endings();

// Throws if the name has none of those endings, or its format does not take the choice.
void check_export(const ExportChoice& choice, const std::filesystem::path& path);

void export_trace(const Export& what, const std::filesystem::path& path);

}  // namespace ctrace
