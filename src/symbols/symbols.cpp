#include "symbols/symbols.h"

#include <set>
#include <stdexcept>

#include "recording/decoder.h"
#include "recording/reader.h"
#include "symbols/symbol_file.h"

namespace ctrace {

Additions Symbolizer::symbols_for(const std::filesystem::path& recording_file) {
  const Reader reader(recording_file);
  if (reader.header().is_finished()) return {};
  std::vector<record::Module> modules;
  std::map<uint32_t, std::set<Address>> addresses;
  reader.for_each_chunk([&](const ChunkHeader& chunk, std::string_view bytes) {
    record::Record record;
    for (std::string_view rest = bytes; chunk.chunk_class == ChunkClass::kDurable && !rest.empty();
         bytes = rest) {
      const std::optional<uint64_t> type = skip_record(rest);
      if ((type != record::Module::kNumber && type != record::NativeStack::kNumber) ||
          !decode_record(bytes, record))
        continue;
      if (const auto* module = std::get_if<record::Module>(&record);
          module != nullptr && !is_tracer_or_driver(module->path))
        modules.push_back(*module);
      const auto* stack = std::get_if<record::NativeStack>(&record);
      if (stack == nullptr) continue;
      for (const record::NativeFrame& frame : stack->frames) addresses[frame.module].insert(frame.address);
    }
  });

  const std::scoped_lock lock(mutex_);
  Additions records;
  for (const record::Module& module : modules) {
    try {
      std::shared_ptr<SymbolFile>& file =
          files_[module.path + module.build_id.data + std::to_string(module.modified)];
      if (!file) file = std::make_shared<SymbolFile>(module);
      for (const Address address : addresses[module.id]) {
        record::Symbol symbol{.frame = {.module = module.id, .address = address},
                              .frames = file->resolve(address)};
        if (!symbol.frames.empty()) records.emplace_back(std::move(symbol));
      }
    } catch (const std::runtime_error& error) {
      records.emplace_back(
          record::Notice{.text = std::string(error.what()) + ", so its stack frames have no function names"});
    }
  }
  return records;
}

}  // namespace ctrace
