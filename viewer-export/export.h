// Writes a trace in the format that a file's name asks for.
#pragma once

#include <filesystem>
#include <string>

#include "analysis/findings/diagnosis.h"
#include "model/trace.h"
#include "recording/progress.h"
#include "viewer-export/detail.h"

namespace ctrace {

struct ExportChoice {
  std::string graph;  // for select_graphs(); only pictures take it
  bool unfolded = false;
  std::string step{};     // as for Steps; only the page takes it
  DetailChoice detail{};  // only timelines take it
};

struct Export {
  const Trace& trace;
  const Diagnosis& diagnosis;
  ExportChoice choice{};
  Progress progress{};
  Detail detail{};  // export_trace() chooses it
};

// ".json, .json.gz, ...", with those of the tables
std::string export_endings();

// Throws if the name has none of those endings, or its format does not take the choice.
void check_export(const ExportChoice& choice, const std::filesystem::path& path);

// Returns a line that says what was left out to keep the file small, or nothing.
std::string export_trace(Export what, const std::filesystem::path& path);

}  // namespace ctrace
