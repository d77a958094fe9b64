#include "import/json_reader.h"

#include "base/format.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "import/support.h"

namespace parallax::import {
namespace {

Recording ReadInChunks(std::string_view text, std::size_t chunk, const Status& ending = {}) {
  Recording recording;
  Window window = Chunked(text, chunk, ending);
  if (const Status status = ReadJson(window, recording); !status) {
    recording.failure = status.error().message;
  }
  return recording;
}

Recording ReadJson(std::string_view text) {
  Recording whole = ReadInChunks(text, SIZE_MAX);
  EXPECT_TRUE(whole == ReadInChunks(text, 1)) << Abbreviate(text);
  return whole;
}

void Expect(std::string_view text, const Lines& added, const Lines& rejected = {}) {
  SCOPED_TRACE(Abbreviate(text));
  const Recording recording = ReadJson(text);
  EXPECT_EQ(recording.added, added);
  EXPECT_TRUE(StartWith(recording.rejected, rejected));
}

std::string Compact(std::string_view json) {
  document::Parser parser;
  std::string compact;
  document::JsonWriter(compact).Write(*parser.Parse(json).value());
  return compact;
}

std::string Alphanumerics(const Lines& texts) {
  std::string kept;
  for (const std::string& text : texts) {
    std::ranges::copy_if(text, std::back_inserter(kept),
                         [](unsigned char c) { return std::isalnum(c) != 0; });
  }
  return kept;
}

TEST(JsonReader, FindsRecordsInEveryLayout) {
  Expect("", {});
  Expect(" [ ]\n", {});
  Expect("{\"a\":1}\r\n\r\n  \n{\"a\":2}", {R"(1 {"a":1})", R"(4 {"a":2})"});
  Expect("{\"a\":1}{\"a\":2} {}\n", {R"(1 {"a":1})", R"(1 {"a":2})", "1 {}"});
  Expect("{}\r{}\r", {"1 {}", "1 {}"});
  Expect("{},\n{},\n", {"1 {}", "2 {}"});
  Expect("[\n  {\n    \"a b\": [1, 2]\n  },\n  {},\n]\n[{}]",
         {R"(2 {"a b":[1,2]})", "5 {}", "7 {}"});
  Expect("{\n \"a\": \"}\\\"{\\\\\"\n}\n{\n}\n", {R"(1 {"a":"}\"{\\"})", "4 {}"});
  Expect("{\"a\":[\n{\"b\":1}\n],\"c\":\n{}}\n{}\n", {R"(1 {"a":[{"b":1}],"c":{}})", "5 {}"});
}

TEST(JsonReader, UnwrapsFeedPagesButNotDocumentsLikeThem) {
  Expect(
      "{\n \"_rid\": \"a==\",\n \"Documents\": [\n  {}\n ],\n \"_count\": 1\n}\n"
      R"({"Documents":[{"a":1}],"_count":1,"_rid":"b"})",
      {"4 {}", R"(8 {"a":1})"});
  for (const std::string document :
       {R"({"Documents":[{}]})", R"({"_rid":"a","Documents":[{}],"id":"x"})"}) {
    Expect(document, {"1 " + document});
  }
  Expect(R"({"_rid":"a","Documents":[{}],"_count":1)", {"1 {}"}, {"1 expected only"});
}

TEST(JsonReader, UnwrapsAFeedPageLargerThanADocument) {
  std::string page = R"({"Documents":[{})";
  for (int i = 0; i < 2; ++i) page += R"(,{"a":")" + std::string(limits::kMebibyte, 'x') + "\"}";
  const Recording recording = ReadInChunks(page + R"(],"_count":3})", 4099);
  EXPECT_EQ(recording.added.size(), 3);
  EXPECT_EQ(recording.rejected, Lines{});
}

TEST(JsonReader, ADamagedLineCostsNoOther) {
  const std::string line = R"({"a":[{"b":"x,\"y"},[1,2]],"c":{"d":null}})";
  for (std::size_t size = 1; size < line.size(); ++size) {
    for (const std::string ending : {"", "\n", "\n{}\n"}) {
      const Recording recording = ReadJson("{}\n" + line.substr(0, size) + "\n{\"z\":1}" + ending);
      EXPECT_TRUE(std::ranges::contains(recording.added, R"(3 {"z":1})")) << line.substr(0, size);
      EXPECT_EQ(recording.added.size() + recording.rejected.size(), ending.size() > 1 ? 4 : 3);
    }
  }
}

TEST(JsonReader, RejectsWhatIsNotAnObject) {
  Expect("// hi\n{}\n[1,2]\n7\n{}", {"2 {}", "5 {}"},
         {"1 expected a JSON object, found // hi", "3 expected", "4 expected"});
  Expect(R"([1, "a,]", [{}], {}, null])", {"1 {}"},
         {"1 expected a JSON object, found 1", R"(1 expected a JSON object, found "a,]")",
          "1 expected a JSON object, found [{}]", "1 expected a JSON object, found null"});
}

TEST(JsonReader, NeverMendsARecord) {
  Expect("[{\"a\": [1\n2]}]", {R"(1 {"a":[1 2]})"});
  Expect("[\n {\n  \"a\": \"x\ny\",\n  \"b\": [\n   {}\n  ]\n },\n {}\n]", {"9 {}"},
         {"2 a string is not closed on its line (lines 2 to 8 were left out)"});
  Expect("[\n {\n  \"a\": 1},\n  \"b\": 2\n },\n {}\n]", {"6 {}"}, {"2 stray text"});
  Expect("{\"a\":1} oops\n{}", {"2 {}"}, {"1 stray text"});
  Expect("[\n {\n  \"a\": 1,\n {}\n]", {"4 {}"}, {"2 the record is never closed (lines 2 to 3"});
  Expect("[{\n \"a\": \"x\n}, {\n}]", {"3 {}"}, {"1 a string is not closed"});
}

TEST(JsonReader, ReportsEveryTruncation) {
  for (const std::string text : {"[\n {\"a\": \"x\"},\n {\"b\": [1]}\n]",
                                 R"({"_rid":"a","Documents":[{"a":1},{"b":2}],"_count":2})"}) {
    for (std::size_t size = 1; size < text.size(); ++size) {
      const Recording recording = ReadJson(text.substr(0, size));
      const auto is_malformed = [](const std::string& json) {
        return !document::Parser().Parse(json);
      };
      EXPECT_TRUE(!recording.rejected.empty() ||
                  std::ranges::any_of(recording.documents, is_malformed))
          << text.substr(0, size);
    }
  }
  const Recording failed = ReadInChunks("{}\n{}\n", 2, Fail(ErrorCode::kIo, "no more"));
  EXPECT_EQ(failed.added.size(), 2);
  EXPECT_EQ(failed.failure, "nothing could be read past line 3: no more");
}

TEST(JsonReader, LimitsTheSizeOfTheCompactRecord) {
  const auto sized = [](std::size_t size) {
    return R"({"a":")" + std::string(size - 8, 'x') + "\"}";
  };
  const std::string largest = sized(limits::kDocumentBytes);
  const std::string too_large = sized(limits::kDocumentBytes + 1);
  for (const std::string& text : {Formatted("{}\n{}\n{{}}\n", largest, too_large),
                                  Formatted("[{},\n{},\n{{}}]", largest, too_large)}) {
    const Recording recording = ReadInChunks(text, 4099);
    EXPECT_TRUE(recording.documents == (Lines{largest, "{}"}));
    EXPECT_TRUE(StartWith(recording.rejected, {"2 the record is larger than the 2 MB"}));
  }
  EXPECT_EQ(ReadInChunks("{" + std::string(3 * limits::kMebibyte, ' ') + "}", 4099).added,
            Lines{"1 {}"});
}

// Longer than the window's buffer, and shifted, so that refills fall at each byte of a record.
TEST(JsonReader, RefillsChangeNothing) {
  const std::string record = R"({"a":"\\\"}","b":[{}]})";
  for (const std::string_view between : {"\n", ","}) {
    std::string text;
    for (int i = 0; i < 12'000; ++i) text.append(record).append(between);
    if (between == ",") text = Formatted("[{}]", text);
    for (std::size_t shift = 0; shift <= record.size(); ++shift) {
      const Recording recording = ReadInChunks(std::string(shift, ' ') + text, SIZE_MAX);
      EXPECT_EQ(std::ranges::count(recording.documents, record), 12'000);
      EXPECT_EQ(recording.rejected, Lines{});
    }
  }
}

// The parser is the model: an array of objects that it accepts must give exactly its elements.
// Of any other text, each letter and digit must reach a document unless a rejection is made.
TEST(JsonReader, AgreesWithTheParserOnMutatedText) {
  const Lines seeds = {
      "[\n  {\n    \"a\": [1, {\"b\": \"x\\\"]\"}],\n    \"c\": {}\n  },\n  {\"d\": true}\n]\n",
      "[\n{\"a\":[\n{\"b\":1},\n{\"b\":2}\n]},\n{\"c\":\n{}\n}\n]",
      "{\"a\":1}\n{\"b\":{\"c\":[1,2]}}\n{\"d\":\"}{\"}\n",
      R"({"_rid":"x","Documents":[{"a":1},{"b":"\\"}],"_count":2})"};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): failures must repeat.
  document::Parser parser;
  int valid = 0;
  for (int round = 0; round < 6000; ++round) {
    const std::string text = Mutate(seeds[round % seeds.size()], "{}[]\",:\\\n\n\r  1", random);
    const Recording recording = ReadJson(text);
    if (recording.rejected.empty() && !text.contains("Documents")) {
      ASSERT_EQ(Alphanumerics(recording.documents), Alphanumerics({text})) << text;
    }
    const auto is_object = [](const document::Value& v) { return v.is(document::Type::kObject); };
    const auto parsed = parser.Parse(text);
    if (!parsed || !(*parsed)->is(document::Type::kArray) ||
        !std::ranges::all_of(**parsed, is_object)) {
      continue;
    }
    Lines elements;
    for (const document::Value& element : **parsed) elements.push_back(Compact(element.json()));
    Lines documents;
    for (const std::string& json : recording.documents) documents.push_back(Compact(json));
    ASSERT_EQ(documents, elements) << text;
    ASSERT_EQ(recording.rejected, Lines{}) << text;
    ++valid;
  }
  EXPECT_GT(valid, 100);
}

}  // namespace
}  // namespace parallax::import
