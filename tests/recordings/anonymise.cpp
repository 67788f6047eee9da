// anonymise FROM.ctrace TO.ctrace [OLD NEW]...
// Copies a recording without the names of the machine that made it: each OLD in its text becomes NEW.
#include <cstdio>
#include <span>
#include <string>
#include <vector>

#include "recording/decoder.h"
#include "recording/encoder.h"
#include "recording/finished_writer.h"
#include "recording/folder.h"
#include "recording/reader.h"

namespace ctrace {
namespace {

using Words = std::span<const std::string>;

template <class T>
void replace_in(T& value, Words pairs) {
  if constexpr (std::is_same_v<T, std::string>) {
    for (size_t i = 0; i + 1 < pairs.size(); i += 2) {
      for (size_t at = 0; (at = value.find(pairs[i], at)) != std::string::npos; at += pairs[i + 1].size())
        value.replace(at, pairs[i].size(), pairs[i + 1]);
    }
  } else if constexpr (kIs<T, std::vector>) {
    for (auto& element : value) replace_in(element, pairs);
  } else if constexpr (requires { T::fields(value, [](const char*, auto&) {}); }) {
    T::fields(value, [&](const char*, auto& field) { replace_in(field, pairs); });
  }
}

void copy_file(const std::filesystem::path& from, const std::filesystem::path& to, Words pairs) {
  const Reader reader(from);
  FinishedWriter writer(to, reader.header().epoch);
  RecordEncoder encoder;
  reader.for_each_chunk([&](const ChunkHeader& header, std::string_view records) {
    std::string rewritten;
    for (record::Record record; !records.empty() && decode_record(records, record);
         rewritten += encoder.encode(record)) {
      std::visit([&](auto& alternative) { replace_in(alternative, pairs); }, record);
      if (auto* process = std::get_if<record::Process>(&record)) process->run = process->host = "gpu-host";
    }
    writer.add_chunk(header, rewritten);
  });
  writer.commit();
}

}  // namespace
}  // namespace ctrace

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> words(argv + 1, argv + argc);
    std::filesystem::create_directories(words.at(1));
    for (int number = 0; const std::filesystem::path& file : ctrace::files_in(words[0])) {
      ctrace::copy_file(file, words[1] + "/" + std::to_string(number++) + ".rec",
                        ctrace::Words(words).subspan(2));
    }
  } catch (const std::exception& error) {
    (void)std::fprintf(stderr, "anonymise FROM.ctrace TO.ctrace [OLD NEW]...: %s\n", error.what());
    return 2;
  }
}
