#include "lake/shredder.h"

#include <set>

#include <arrow/array.h>
#include <gtest/gtest.h>

#include "base/format.h"
#include "base/text.h"
#include "document/parser.h"
#include "lake/chunk.h"
#include "lake/live_rows.h"
#include "lake/segment_writer.h"
#include "support/check.h"
#include "support/random_json.h"

namespace parallax::lake {
namespace {

using test::Must;

// Takes documents to chunks and segments, and checks that they come back.
class RoundTrip {
 public:
  explicit RoundTrip(Representation representation = Representation::kWellDefined)
      : shredder_(std::make_shared<Field>(EmptySchema(representation)), 7,
                  Shredder::Growth::kAllowed) {}

  void Add(const std::string& json) {
    const document::Value& object = *Must(parser_.Parse(json));
    expected_.push_back(test::Canonical(object));
    shredder_.Add(expected_.size(), object, nullptr);
  }

  // Rewrites everything so far as one segment, as flushes and compactions do.
  void Flush() {
    TakeChunks();
    const auto rows = std::bind_front(VisitLiveRows, parts_, shredder_.schema());
    parts_ = {{Must(WriteSegment(*folder_, rows, {shredder_.schema(), 16}))}};
  }

  void Check() {
    TakeChunks();
    std::vector<std::string> found;
    for (const LivePart& live : parts_) {
      Must(live.part->ReadAll([&](const Batch& batch, std::uint32_t) {
        EXPECT_TRUE(batch->ValidateFull().ok());
        return VisitDocuments(batch, schema(), [&](store::Sequence, std::string_view json) {
          found.push_back(test::Canonical(*Must(parser_.Parse(json))));
          return Status();
        });
      }));
    }
    ASSERT_EQ(found.size(), expected_.size());
    for (std::size_t row = 0; row < found.size(); ++row) ASSERT_EQ(found[row], expected_[row]);
  }

  const Field& schema() { return *shredder_.schema(); }

 private:
  void TakeChunks() {
    for (const Batch& batch : shredder_.TakeBatches())
      parts_.push_back({std::make_shared<Chunk>(batch)});
  }

  test::TemporaryFolder temporary_;
  std::shared_ptr<TableFolder> folder_ = std::make_shared<TableFolder>(
      FileSystem::Local(), temporary_.path(), std::make_shared<ColumnCache>(0));
  Shredder shredder_;
  document::Parser parser_;
  std::vector<LivePart> parts_;
  std::vector<std::string> expected_;
};

void ExpectUniqueNames(const Field& field) {
  std::set<std::string> names;
  std::set<std::string> stored_names;
  for (const Field& child : field.children) {
    EXPECT_TRUE(names.insert(FoldCase(child.name)).second) << child.name;
    EXPECT_TRUE(stored_names.insert(FoldCase(child.stored_name)).second) << child.stored_name;
    ExpectUniqueNames(child);
  }
}

class EachRepresentation : public testing::TestWithParam<Representation> {};
INSTANTIATE_TEST_SUITE_P(Shredder, EachRepresentation,
                         testing::Values(Representation::kWellDefined,
                                         Representation::kFullFidelity));

TEST_P(EachRepresentation, RandomDocumentsComeBackWhole) {
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    SCOPED_TRACE(seed);
    test::Dice dice(seed);
    RoundTrip trip(GetParam());
    for (int flush = 0; flush < 3; ++flush) {
      for (int row = 0; row < 50; ++row)
        trip.Add("{" +
                 test::RandomProperties(dice, seed == 0 ? 4 : 1 + static_cast<int>(seed % 2)) +
                 "}");
      ASSERT_NO_FATAL_FAILURE(trip.Check());
      trip.Flush();
      ASSERT_NO_FATAL_FAILURE(trip.Check());
    }
    ExpectUniqueNames(trip.schema());
    EXPECT_EQ(Must(ParseSchema(SerializeSchema(trip.schema()))), trip.schema());
  }
}

TEST_P(EachRepresentation, ZeroKeepsItsSign) {
  RoundTrip trip(GetParam());
  trip.Add(R"({"at":[-0.0,0.0,1]})");
  trip.Check();
}

TEST(Shredder, APropertyKeepsItsFirstType) {
  RoundTrip trip;
  for (const char* price : {"null", "9007199254740993", R"("free")", "0.5", "[1]"}) {
    trip.Add(Formatted(R"({{"price":{}}})", price));
    trip.Flush();
  }
  trip.Check();
  std::string columns;
  for (const Field& field : trip.schema().children) {
    if (field.key == "price") columns += Formatted("{} {};", field.name, TypeName(field.type));
  }
  EXPECT_EQ(columns, "price double;price__string string;price__array array;");
}

TEST_P(EachRepresentation, WhatIsPastTheLimitsComesBackToo) {
  std::string deep = "1";
  for (int level = 0; level < 127; ++level)
    deep = level % 2 == 0 ? Formatted(R"({{"d":{}}})", deep) : Formatted("[{}]", deep);
  std::string map;
  for (int key = 0; key < 3000; ++key) map += Formatted(R"("k{}":{},)", key, key);
  std::string sparse_elements;
  for (int element = 0; element < 30'000; ++element)
    sparse_elements += Formatted(R"({{"e{}":1}},)", element % 400);

  RoundTrip trip(GetParam());
  trip.Add(Formatted(R"({{"deep":{},"{}":1}})", deep, std::string(600, 'n')));
  trip.Add(Formatted(R"({{"sparse":[{}null]}})", sparse_elements));
  trip.Add(Formatted(R"({{"map":{{{}"last":null}}}})", map));
  trip.Check();
  trip.Flush();
  trip.Check();
  EXPECT_LT(CountFields(trip.schema()), 1010);
}

}  // namespace
}  // namespace parallax::lake
