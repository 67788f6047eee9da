#include "recording/decoder.h"
#include "recording/encoder.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "recording/describe.h"

namespace ctrace {
namespace {

using namespace std::string_literals;

std::string text_of(const record::Record& record) {
  return to_text(describe(record, [](StringId id) { return std::to_string(number(id)); }));
}

record::Record decode_all(std::string_view bytes) {
  record::Record record;
  EXPECT_TRUE(decode_record(bytes, record));
  EXPECT_TRUE(bytes.empty());
  return record;
}

record::NodeAdded large_node(size_t argument_bytes) {
  KernelNode kernel{.function = StringId{3},
                    .arguments = std::vector{Bytes{std::string(argument_bytes, '\xfe')}}};
  kernel.attributes = LaunchAttributes{.access_policy_window = {{.hit_ratio = 0.75F}}, .priority = -5};
  return {.stamp = {.sequence = UINT64_MAX, .time = INT64_MIN},
          .dependencies = {{.node = NodeId{1ULL << 40U}}},
          .params = share(kernel)};
}

TEST(Codec, RecordsOfAnyLengthComeBackTheSame) {
  RecordEncoder encoder;
  for (size_t size = 0; size < 20'000;
       size += size < 200 || size > 16'300 ? 1 + (size / 16'400 * 500) : 100) {
    const record::NodeAdded node = large_node(size);
    const auto back = std::get<record::NodeAdded>(decode_all(encoder.encode(node)));
    ASSERT_EQ(*back.params, *node.params) << size;
    ASSERT_EQ(back.stamp.time, INT64_MIN);
    ASSERT_EQ(back.stamp.sequence, UINT64_MAX);
  }
}

TEST(Codec, BytesAreAsDocumented) {
  EXPECT_EQ(RecordEncoder().encode(record::Device{.index = 300, .name = "H"}),
            "\x04\x06\xac\x02\x01H\x00\x00"s);
  EXPECT_EQ(RecordEncoder().encode(record::End{.time = -2}), "\x09\x01\x03"s);
}

TEST(Codec, FieldsOfANewerWriterAreSkippedAndThoseOfAnOlderOneDefault) {
  EXPECT_EQ(text_of(decode_all("\x04\x07\x02\x01H\x00\x00\x7f\x7f"s)),
            R"({"type":"device","index":2,"name":"H","visible as":""})");
  EXPECT_EQ(text_of(decode_all("\x04\x01\x02"s)), R"({"type":"device","index":2,"name":"","visible as":""})");
}

TEST(Codec, RecordOfANewerTypeIsSkipped) {
  EXPECT_EQ(text_of(decode_all("\x7e\x02\xff\xff"s)), R"({"type":"unknown","type number":126})");
}

TEST(Codec, RecordCutAnywhereIsRefused) {
  const std::string whole(RecordEncoder().encode(large_node(300)));
  for (size_t size = 0; size < whole.size(); ++size) {
    std::string_view bytes(whole.data(), size);
    record::Record record;
    EXPECT_FALSE(decode_record(bytes, record)) << size;
  }
}

TEST(Describe, EnumerationsAppearByNameAndOtherwiseByNumber) {
  EXPECT_EQ(name_of(InstantiateResult{4}), "CUDA_GRAPH_INSTANTIATE_MULTIPLE_CTXS_NOT_SUPPORTED");
  EXPECT_EQ(name_of(InstantiateResult{77}), "77");
  EXPECT_EQ(name_of(InstantiateFlags{0}), "0");
  EXPECT_EQ(name_of(InstantiateFlags{2 + 64}), "CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD|64");
}

TEST(Describe, ScalarArgumentsReadAsNumbers) {
  EXPECT_EQ(hex(Bytes{"\x2a\0\0\0"s}), "0x0000002a");
  EXPECT_EQ(hex(Bytes{"\x01\x02\x03"}), "010203");
}

TEST(Describe, TextIsAlwaysValidAscii) {
  EXPECT_EQ(to_text("a\"\x7f\n\xff\xc3\xa9"), R"("a\"\u007f\n\ufffd\u00e9")");
}

}  // namespace
}  // namespace ctrace
