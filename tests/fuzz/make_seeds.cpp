// make_seeds FOLDER FILE.rec...
// Copies each small file, and its records without the compression and symbols that mutations would be lost
// in.
#include <cstdio>
#include <fstream>

#include "recording/encoder.h"
#include "recording/reader.h"

namespace ctrace {
namespace {

void add_seeds(const std::filesystem::path& from, const std::string& to) {
  constexpr size_t kLargest = 8U << 10U;
  RecordEncoder encoder;
  std::string records;
  size_t symbols = 0;
  Reader(from).for_each_record([&](const ChunkHeader&, const record::Record& record) {
    if (!std::holds_alternative<record::Symbol>(record) || ++symbols < 4) records += encoder.encode(record);
  });
  if (records.size() <= kLargest) std::ofstream(to) << records;
  if (std::filesystem::file_size(from) <= kLargest / 4)
    std::filesystem::copy_file(from, to + ".rec", std::filesystem::copy_options::overwrite_existing);
}

}  // namespace
}  // namespace ctrace

int main(int argc, char** argv) {
  try {
    for (int i = 2; i < argc; ++i)
      ctrace::add_seeds(argv[i], std::string(argv[1]) + "/seed-" + std::to_string(i));
  } catch (const std::exception& error) {
    (void)std::fprintf(stderr, "make_seeds: %s\n", error.what());
    return 2;
  }
}
