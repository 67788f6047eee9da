#include <gmock/gmock.h>

#include <map>
#include <ranges>
#include <thread>

#include "recording/finished_writer.h"
#include "recording/folder.h"
#include "recording/reader.h"
#include "recording/writer.h"
#include "tests/support/expected.h"
#include "tests/support/subprocess.h"

namespace ctrace::test {
namespace {

struct Contents {
  std::map<ThreadId, std::vector<uint32_t>> strings;
  std::vector<record::OpenCall> open_calls;
  size_t damage = 0;
};

Contents contents_of(const fs::path& file) {
  Contents contents;
  Reader(file).for_each_record([&](const ChunkHeader& chunk, const record::Record& record) {
    if (const auto* string = std::get_if<record::String>(&record))
      contents.strings[chunk.thread].push_back(string->id);
    if (const auto* call = std::get_if<record::OpenCall>(&record)) contents.open_calls.push_back(*call);
    if (std::holds_alternative<record::Count>(record)) ++contents.damage;
  });
  return contents;
}

void write_strings(Writer& writer, uint32_t thread, uint32_t count) {
  ThreadWriter output(writer, ThreadId{thread});
  for (uint32_t id = 0; id < count; ++id)
    output.write(ChunkClass::kDurable,
                 record::String{.id = id, .text = std::string(id == 5000 ? 1 << 20 : 20, 'x')});
}

bool counts_up(const std::vector<uint32_t>& ids) {
  return std::ranges::equal(ids, std::views::iota(0U, static_cast<uint32_t>(ids.size())));
}

class RecordingFile : public testing::TestWithParam<Writer::Storage> {
 protected:
  [[nodiscard]] fs::path finished_copy() const {
    fs::path copy = folder_ / "finished.rec";
    FinishedWriter finished(copy, 1000);
    Reader(file_).for_each_chunk(
        [&](const ChunkHeader& header, std::string_view records) { finished.add_chunk(header, records); });
    finished.commit();
    return copy;
  }

  TemporaryFolder folder_;
  fs::path file_ = folder_ / "a.rec";
  Writer writer_{file_, 1000, GetParam()};
};

TEST_P(RecordingFile, ThreadsRecordsAreReadBackInOrderWhileItIsOpen) {
  {
    std::array<std::jthread, 4> threads;
    for (uint32_t i = 0; i < threads.size(); ++i)
      threads[i] = std::jthread(write_strings, std::ref(writer_), i, 30'000);
  }
  writer_.sync();
  const Contents contents = contents_of(file_);
  EXPECT_EQ(contents.strings.size(), 4);
  for (const auto& [thread, ids] : contents.strings) EXPECT_TRUE(ids.size() == 30'000 && counts_up(ids));
  EXPECT_EQ(contents.damage, 0);
}

TEST_P(RecordingFile, CallUnderWayIsLeftBehindAndAFinishedOneIsNot) {
  ThreadWriter output(writer_, ThreadId{1});
  output.enter_call({.name = StringId{4}, .start = 99});
  writer_.sync();
  EXPECT_EQ(contents_of(file_).open_calls.at(0).start, 99);
  output.leave_call();
  writer_.sync();
  EXPECT_EQ(contents_of(file_).open_calls.size(), 0);
}

TEST_P(RecordingFile, IsLockedUntilItIsHandedOver) {
  EXPECT_TRUE(is_being_written(file_));
  writer_.hand_over();
  EXPECT_FALSE(is_being_written(file_));
}

TEST_P(RecordingFile, CutAnywhereGivesTheRecordsBeforeTheCut) {
  write_strings(writer_, 1, 400);
  writer_.sync();
  for (const fs::path& file : {file_, finished_copy()}) {
    const std::string whole = read_file(file);
    EXPECT_EQ(contents_of(file).strings[ThreadId{1}].size(), 400);
    for (size_t size = sizeof(FileHeader); size < whole.size(); size += 37) {
      write_file(folder_ / "cut.rec", whole.substr(0, size));
      ASSERT_TRUE(counts_up(contents_of(folder_ / "cut.rec").strings[ThreadId{1}])) << size;
    }
  }
}

TEST_P(RecordingFile, ChunksAfterADamagedOneAreStillRead) {
  write_strings(writer_, 1, 10);
  write_strings(writer_, 2, 10);
  writer_.sync();
  std::string bytes = read_file(file_);
  bytes[bytes.find("CHNK")] = '?';
  write_file(folder_ / "damaged.rec", bytes);
  Contents contents = contents_of(folder_ / "damaged.rec");
  EXPECT_EQ(contents.strings[ThreadId{2}].size(), 10);
  EXPECT_EQ(contents.damage, 1);
}

TEST_P(RecordingFile, AnyByteThatMattersIsNoticedIfItChanges) {
  write_strings(writer_, 1, 10);
  writer_.hand_over();
  fs::create_directory(folder_ / "a.ctrace");
  const fs::path damaged = folder_ / "a.ctrace/a.rec";
  const auto all_of = [](const fs::path& file) {
    const Reader reader(file);
    std::string all(bytes_of(reader.header().epoch));
    reader.for_each_chunk([&](const ChunkHeader& header, std::string_view records) {
      all.append(bytes_of(header.thread)).append(bytes_of(header.chunk_class)).append(records);
    });
    return all;
  };
  for (const fs::path& file : {file_, finished_copy()}) {
    const std::string whole = read_file(file);
    for (size_t at = offsetof(FileHeader, first_chunk); at < whole.size(); ++at) {
      for (const char byte : {static_cast<char>(whole[at] ^ 4), '\0'}) {
        if (byte == whole[at]) continue;
        write_file(damaged, std::string(whole).replace(at, 1, 1, byte));
        ASSERT_TRUE(contents_of(damaged).damage != 0 || all_of(damaged) == all_of(file)) << file << " " << at;
      }
    }
  }
}

TEST_P(RecordingFile, CutBetweenTwoChunksIsDamage) {
  write_strings(writer_, 1, 10);
  write_strings(writer_, 2, 10);
  writer_.hand_over();
  fs::resize_file(file_, read_file(file_).rfind("CHNK"));
  EXPECT_EQ(contents_of(file_).damage, 1);
}

TEST_P(RecordingFile, AtItsLimitKeepsAllDurableRecordsAndTheNewestOthers) {
  constexpr uint64_t kLimit = 4U << 20U;
  constexpr Nanoseconds kRecords = 1'000'000;
  static Nanoseconds time = 0;
  Writer limited(folder_ / "limited.rec", 0, GetParam(), {.bytes = kLimit, .now = [] { return time; }});
  ThreadWriter output(limited, ThreadId{1});
  for (time = 0; time < kRecords; ++time) {
    output.write(ChunkClass::kEvictable, record::ClockAnchor{.time = time});
    if (time % 10'000 != 0) continue;
    ThreadWriter short_lived(limited, ThreadId{2});
    short_lived.enter_call({});
    short_lived.write(ChunkClass::kDurable,
                      record::Notice{.text = std::string(time == 900'000 ? 50'000 : 1, 'x')});
    short_lived.close();
  }
  output.close();
  limited.sync();

  size_t notices = 0;
  Nanoseconds until = 0;
  std::vector<Nanoseconds> times;
  Reader(folder_ / "limited.rec").for_each_record([&](const ChunkHeader&, const record::Record& record) {
    EXPECT_FALSE(std::holds_alternative<record::Count>(record));
    notices += std::holds_alternative<record::Notice>(record) ? 1 : 0;
    if (const auto* evicted = std::get_if<record::Evicted>(&record)) until = evicted->until;
    if (const auto* anchor = std::get_if<record::ClockAnchor>(&record)) times.push_back(anchor->time);
  });
  EXPECT_LE(fs::file_size(folder_ / "limited.rec"), kLimit);
  EXPECT_EQ(notices, 100);
  EXPECT_LT(until, kRecords - 300'000);
  EXPECT_EQ(std::ranges::count_if(times, [&](Nanoseconds one) { return one >= until; }), kRecords - until);
}

INSTANTIATE_TEST_SUITE_P(Storage, RecordingFile,
                         testing::Values(Writer::Storage::kAutomatic, Writer::Storage::kBuffered),
                         [](const auto& test) { return test.index == 0 ? "Mapped" : "Buffered"; });

TEST(Reader, RefusesOtherFilesAndNewerFormats) {
  const TemporaryFolder folder;
  write_file(folder / "text", "not a recording, although long enough to be one");
  write_file(folder / "newer", bytes_of(FileHeader{.version = kFormatVersion + 1}));
  expect_error("errors: file that is no recording", [&] { Reader(folder / "text"); });
  expect_error("errors: recording of a newer format", [&] { Reader(folder / "newer"); });
}

TEST(Folder, NameIsSharedWithinARunOnly) {
  const TemporaryFolder folder;
  const std::string name = folder / "deep/out";
  EXPECT_TRUE(claim_name(name, "first"));
  EXPECT_TRUE(claim_name(name, "first"));
  EXPECT_FALSE(claim_name(name, "second"));
  write_file(name + "-1.json", "{}");
  EXPECT_FALSE(claim_name(name + "-1", "second"));
}

}  // namespace
}  // namespace ctrace::test
