#include "symbols/symbol_file.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <utility>

#include "recording/demangle.h"

namespace ctrace {
namespace {

template <class Value>
struct Extent {
  uint64_t begin;
  uint64_t end;
  Value value;
};

template <class Value>
const Value* find(const std::vector<Extent<Value>>& sorted, uint64_t address) {
  const auto after = std::ranges::upper_bound(sorted, address, {}, &Extent<Value>::begin);
  return after != sorted.begin() && address < std::prev(after)->end ? &std::prev(after)->value : nullptr;
}

uint64_t number_of(Dwarf_Die* die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr(die, name, &attribute), &value);
  return value;
}

std::string text_of(Dwarf_Die* die, unsigned name) {
  Dwarf_Attribute attribute;
  const char* text = dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
  return text == nullptr ? "" : text;
}

std::string function_of(Dwarf_Die* die) {
  const std::string linkage = text_of(die, DW_AT_linkage_name);
  return linkage.empty() ? text_of(die, DW_AT_name) : demangle(linkage);
}

std::string full_path(Dwarf_Die* unit, const char* file) {
  return file == nullptr
             ? ""
             : (std::filesystem::path(text_of(unit, DW_AT_comp_dir)) / file).lexically_normal().string();
}

// dwarf_getscopes leaves out the callers of an inlined function, so the tree is walked from the top.
bool find_functions(Dwarf_Die parent, uint64_t address, std::vector<Dwarf_Die>& outermost_first) {
  Dwarf_Die die;
  for (int status = dwarf_child(&parent, &die); status == 0; status = dwarf_siblingof(&die, &die)) {
    const int tag = dwarf_tag(&die);
    const bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
    if (dwarf_haspc(&die, address) == 1) {
      if (is_function) outermost_first.push_back(die);
      find_functions(die, address, outermost_first);
      return true;
    }
    // A lambda's code is nested inside its class, inside a function that does not cover the address.
    const bool may_hold_functions = tag == DW_TAG_namespace || tag == DW_TAG_structure_type ||
                                    tag == DW_TAG_class_type || tag == DW_TAG_subprogram ||
                                    tag == DW_TAG_lexical_block;
    if (outermost_first.empty() && may_hold_functions && find_functions(die, address, outermost_first))
      return true;
  }
  return false;
}

std::vector<record::SourceFrame> frames_in(Dwarf_Die unit, uint64_t address) {
  Dwarf_Line* line = dwarf_getsrc_die(&unit, address);
  int number = 0;
  if (line == nullptr || dwarf_lineno(line, &number) != 0) return {};
  std::vector<record::SourceFrame> frames = {{.file = full_path(&unit, dwarf_linesrc(line, nullptr, nullptr)),
                                              .line = static_cast<uint32_t>(number)}};
  Dwarf_Files* files = nullptr;
  dwarf_getsrcfiles(&unit, &files, nullptr);
  std::vector<Dwarf_Die> functions;
  find_functions(unit, address, functions);
  for (size_t depth = functions.size(); depth-- > 0;) {
    Dwarf_Die* die = &functions[depth];
    frames.back().function = function_of(die);
    if (dwarf_tag(die) != DW_TAG_inlined_subroutine) break;
    frames.push_back(
        {.file = full_path(&unit, dwarf_filesrc(files, number_of(die, DW_AT_call_file), nullptr, nullptr)),
         .line = static_cast<uint32_t>(number_of(die, DW_AT_call_line))});
  }
  return frames;
}

}  // namespace

// libdw searches symbols one by one, and finds units only through a table that Clang does not write, so both
// are indexed here.
struct SymbolFile::Tables {
  std::unique_ptr<Dwfl, decltype(&dwfl_end)> session{nullptr, dwfl_end};
  std::vector<Extent<const char*>> functions;
  std::vector<Extent<Dwarf_Die>> units;
  Dwarf_Addr debug_bias = 0;

  void index(Dwfl_Module* module) {
    for (int i = 0, count = dwfl_module_getsymtab(module); i < count; ++i) {
      GElf_Sym symbol{};
      GElf_Addr address = 0;
      const char* name = dwfl_module_getsym_info(module, i, &symbol, &address, nullptr, nullptr, nullptr);
      if (name != nullptr && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size != 0)
        functions.push_back({address, address + symbol.st_size, name});
    }
    for (Dwarf_Die* unit = nullptr; (unit = dwfl_module_nextcu(module, unit, &debug_bias)) != nullptr;) {
      Dwarf_Addr base = 0;
      Extent<Dwarf_Die> range{.begin = 0, .end = 0, .value = *unit};
      for (ptrdiff_t next = 0; (next = dwarf_ranges(unit, next, &base, &range.begin, &range.end)) > 0;) {
        if (range.begin != 0) units.push_back(range);  // code that the linker dropped has address 0
      }
    }
    std::ranges::stable_sort(functions, {}, &Extent<const char*>::begin);
    std::ranges::stable_sort(units, {}, &Extent<Dwarf_Die>::begin);
  }
};

SymbolFile::SymbolFile(const record::Module& module) : tables_(std::make_unique<Tables>()) {
  struct stat status{};
  if (stat(module.path.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
    throw std::runtime_error(module.path + " is not on this machine");
  unsetenv("DEBUGINFOD_URLS");  // libdw would fetch from the network
  static constexpr Dwfl_Callbacks kCallbacks{.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address,
                                             .debuginfo_path = nullptr};
  tables_->session.reset(dwfl_begin(&kCallbacks));
  Dwfl_Module* loaded =
      dwfl_report_elf(tables_->session.get(), module.path.c_str(), module.path.c_str(), -1, 0, true);
  if (loaded == nullptr) throw std::runtime_error("cannot read " + module.path + ": " + dwfl_errmsg(-1));
  dwfl_report_end(tables_->session.get(), nullptr, nullptr);
  const unsigned char* id = nullptr;
  GElf_Addr ignored = 0;
  const int length = std::max(dwfl_module_build_id(loaded, &id, &ignored), 0);
  const bool same = module.build_id.data.empty()
                        ? std::cmp_equal(status.st_size, module.size) && status.st_mtime == module.modified
                        : module.build_id.data == std::string(id, id + length);
  if (!same) throw std::runtime_error(module.path + " has changed since the run");
  tables_->index(loaded);
}

SymbolFile::~SymbolFile() = default;

std::vector<record::SourceFrame> SymbolFile::resolve(Address return_address) const {
  const uint64_t call = number(return_address) - 1;
  const Dwarf_Die* unit = find(tables_->units, call - tables_->debug_bias);
  std::vector<record::SourceFrame> frames =
      unit == nullptr ? std::vector<record::SourceFrame>() : frames_in(*unit, call - tables_->debug_bias);
  if (const char* const* name = find(tables_->functions, call)) {
    if (frames.empty()) frames.emplace_back();
    frames.back().function = demangle(*name);
  }
  return frames;
}

}  // namespace ctrace
