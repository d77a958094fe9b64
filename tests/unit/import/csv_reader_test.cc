#include "import/csv_reader.h"

#include <optional>

#include "base/format.h"
#include "base/text.h"
#include "document/parser.h"
#include "import/csv_rows.h"
#include "import/support.h"

namespace parallax::import {
namespace {

Recording Read(std::string_view text, const CsvOptions& options = {}, std::size_t chunk = SIZE_MAX,
               const Status& ending = {}) {
  Recording recording;
  std::optional<Window> window;
  const auto rewind = [&](std::string_view) {
    return &window.emplace(Chunked(text, chunk, ending));
  };
  if (const Status status = ReadCsv(rewind, options, recording); !status) {
    recording.failure = status.error().message;
  }
  return recording;
}

// Reads `cells` as the column v of a file, and gives their JSON with spaces between.
std::string Column(const Lines& cells, char separator = ',', const CsvOptions& options = {}) {
  std::string text = Formatted("k{}v\n", separator);
  for (const std::string& cell : cells) text += Formatted("x{}\"{}\"\n", separator, cell);
  const Recording recording = Read(text, options);
  std::string values = recording.failure;
  document::Parser parser;
  for (const std::string& json : recording.documents) {
    values.append(values.empty() ? "" : " ").append((*parser.Parse(json).value())["v"].json());
  }
  return values;
}

TEST(CsvReader, FilesAsPeopleSaveThemGiveTheCleanResult) {
  const Lines clean = {R"({"name":"Ann","price":1234.5,"ok":true})",
                       R"({"name":"Bo","price":null,"ok":false})"};
  for (const std::string_view text : {
           "name,price,ok\nAnn,1234.5,true\nBo,,false\n",
           "name,price,ok\r\nAnn,1234.5,TRUE\r\nBo,NA,False",
           "name,price,ok\rAnn,1234.5,true\rBo,,false\r",
           "name\tprice\tok\nAnn\t1234.5\ttrue\nBo\t\tfalse\n",
           "name|price|ok\nAnn|1234.5|true\nBo|NULL|false\n",
           "name;price;ok\nAnn;1234,5;true\nBo;;false\n",
           "name;price;ok\nAnn;1.234,5;true\nBo;;false\n",
           "name;price;ok\nAnn;1\u00A0234,5;true\nBo;;false\n",
           "name,price,ok\nAnn,\"1,234.5\",true\nBo,,false\n",
           "sep=;\nname;price;ok\nAnn;1234.5;true\nBo;;false\n",
           "\"name\",\"price\",\"ok\"\n\"Ann\",\"1234.5\",\"true\"\n\"Bo\",\"\",\"false\"\n",
           "name , price, ok\n \"Ann\" , 1234.5, true\nBo, , false\n",
           "\n\nname,price,ok\n\nAnn,1234.5,true\n  \n,,\nBo,,false\n,,\n\n",
           "name,price,ok,\nAnn,1234.5,true,\nBo,,false,\n",
           "name,price,ok\nAnn,1234.5,true,\nBo,,false,\n",
           ",name,price,ok\n,Ann,1234.5,true\n,Bo,,false\n",
           "Prices\nname,price,ok\nAnn,1234.5,true\nBo,,false\n",
           "Prices,,\n,,\nname,price,ok\nAnn,1234.5,true\nBo,,false\n",
           "Prices, May\nname;price;ok\nAnn;1234,5;true\nBo;;false\n",
           "By,Ann\nOn,Monday\n\nname,price,ok\nAnn,1234.5,true\nBo,,false\n",
           "name,price,ok\nAnn,1234.5,true\nname,price,ok\nBo,,false\n",
       }) {
    const Recording recording = Read(text);
    EXPECT_EQ(recording.documents, clean) << text << recording.failure;
    EXPECT_EQ(recording.rejected, Lines{}) << text;
  }
}

TEST(CsvReader, AColumnHasOneTypeThatLosesNothing) {
  EXPECT_EQ(Column({"1.50", "-2", "1E+3", ".5", "+7", "\u22121", "n/a"}),
            "1.50 -2 1E+3 0.5 7 -1 null");
  EXPECT_EQ(Column({"0.12345678901234567890123"}), "0.12345678901234567890123");
  EXPECT_EQ(Column({"90210", "01234"}), R"("90210" "01234")");
  EXPECT_EQ(Column({"9007199254740992"}), "9007199254740992");
  EXPECT_EQ(Column({"1", "9007199254740993"}), R"("1" "9007199254740993")");
  EXPECT_EQ(Column({"+4930123456"}), R"("+4930123456")");
  EXPECT_EQ(Column({"1e999", "1e"}), R"("1e999" "1e")");
  EXPECT_EQ(Column({"2024-01-02", "01.02.2024"}), R"("2024-01-02" "01.02.2024")");
  EXPECT_EQ(Column({"NA", "DE", " x "}), R"("NA" "DE" " x ")");
  EXPECT_EQ(Column({"true", "1"}), R"("true" "1")");
  EXPECT_EQ(Column({"192.168.100.200"}, ';'), R"("192.168.100.200")");
  EXPECT_EQ(Read("id\n1.0\n").documents, Lines{R"({"id":"1.0"})"});
}

TEST(CsvReader, TheLastValueCountsAsMuchAsTheFirst) {
  std::string text = "n\n";
  for (int i = 0; i < 50'000; ++i) text += "1\n";
  const Recording recording = Read(text + "many\n");
  EXPECT_EQ(recording.documents.front(), R"({"n":"1"})");
  EXPECT_TRUE(StartWith(recording.notes, {"50002 'many' in column 'n' is not a number"}));

  const Recording forced = Read("n\n1\nmany\n007\n", {.types = {{"n", ColumnType::kNumber}}});
  EXPECT_EQ(forced.added, (Lines{R"(2 {"n":1})", R"(4 {"n":7})"}));
  EXPECT_EQ(forced.rejected, Lines{"3 'many' in column 'n' is not a number"});
}

TEST(CsvReader, PointsOutUnitsAndTotals) {
  const Recording recording = Read("k,a,b,c\n1 Elm St,$5,1.5 kg,3%\nTotal,$-6.50,2,3 %\n");
  EXPECT_TRUE(StartWith(recording.notes, {"2 '$5' in column 'a' has a unit", "2 '1.5 kg' in",
                                          "2 '3%' in", "3 the last row, 'Total'"}));
  EXPECT_EQ(recording.documents.size(), 2);
}

TEST(CsvReader, NeverGuessesADecimalMark) {
  EXPECT_TRUE(Column({"5", "1,234"}).starts_with("'1,234' in column 'v' on line 3 could have"));
  EXPECT_TRUE(Column({"1.234"}, ';').contains("--decimal"));
  EXPECT_EQ(Column({"1.234"}), "1.234");
  EXPECT_EQ(Column({"1,234"}, ',', {.decimal_mark = '.'}), "1234");
  EXPECT_EQ(Column({"1,234"}, ',', {.decimal_mark = ','}), "1.234");
  EXPECT_EQ(Column({"1.234", "0,5"}, ';'), "1234 0.5");
  EXPECT_EQ(Column({"1,2", "3,4"}), R"("1,2" "3,4")");
  EXPECT_EQ(Column({"1.5", "2,5"}, ';'), R"("1.5" "2,5")");
  EXPECT_EQ(Read("a;b\n1.234;0,5\n").documents, Lines{R"({"a":1234,"b":0.5})"});
}

TEST(CsvReader, NamesEveryColumnOnce) {
  const Recording recording = Read("a,a,,a_2,column3\n1,2,3,4,5\n");
  EXPECT_EQ(recording.documents, Lines{R"({"a":1,"a_3":2,"column3_2":3,"a_2":4,"column3":5})"});
  EXPECT_TRUE(StartWith(recording.notes, {"1 column 2 has a name that", "1 column 3 has no name"}));
}

TEST(CsvReader, RefusesTooManyColumns) {
  EXPECT_EQ(Read("a" + std::string(limits::kCsvColumns, ',')).failure,
            "the header on line 1 has more than 16384 columns");
}

TEST(CsvReader, DoesNotTakeDataForTheHeader) {
  EXPECT_TRUE(Read("Ann,31\nBo,4\n").failure.starts_with("line 1 should name the columns"));
  EXPECT_EQ(Read("Ann,31\n", {.columns = {"a", "b"}}).added, Lines{R"(1 {"a":"Ann","b":31})"});
  EXPECT_EQ(Read("x\nk,1\na,2\n", {.header_line = 2}).added, Lines{R"(3 {"k":"a","1":2})"});
  EXPECT_EQ(Read("k,2024\na,2\n").added, Lines{R"(2 {"k":"a","2024":2})"});
  EXPECT_EQ(Read("note\na;b\nc\nd\n").documents.front(), R"({"note":"a;b"})");
}

TEST(CsvReader, ABadRowCostsNoOther) {
  const Recording recording = Read(
      "a,b\n\"x\r\ny\",1\nshort\nx,2,long\n\"open,3\nz,4\n\"q\"q,5\n\xE9,6\nx,y,\n5\" "
      "disk,7\n\"end,8");
  EXPECT_EQ(recording.added, (Lines{R"(2 {"a":"x\r\ny","b":1})", R"(7 {"a":"z","b":4})",
                                    R"(11 {"a":"5\" disk","b":7})"}));
  EXPECT_TRUE(StartWith(recording.rejected,
                        {"4 the row has only 1 of 2 cells", "5 the row has 3 cells",
                         "6 a quote is never closed", "8 a quote inside", "9 the row is not UTF-8",
                         "10 the row has 3 cells", "12 a quote is never closed"}));
  EXPECT_EQ(Read("a,b\nx\ny,1\n", {.pad_rows = true}).documents.front(), R"({"a":"x","b":null})");
}

TEST(CsvReader, SkipsARowThatIsTooLarge) {
  std::string cell;
  while (cell.size() < 3 * limits::kMebibyte) cell += std::string(1018, 'x') + "\"\",1\r\n";
  const Recording recording = Read("a,b\ny,0\n\"" + cell + "\",1\r\nz,2\n");
  EXPECT_EQ(recording.added, (Lines{R"(2 {"a":"y","b":0})", R"(3076 {"a":"z","b":2})"}));
  EXPECT_TRUE(StartWith(recording.rejected, {"3 the record is larger than the 2 MB"}));
}

TEST(CsvReader, WithholdsTheRowThatAFailureCutShort) {
  const Recording recording = Read("a,b\nx,10\ny,2", {}, 3, Fail(ErrorCode::kIo, "no more"));
  EXPECT_EQ(recording.added, Lines{R"(2 {"a":"x","b":10})"});
  EXPECT_EQ(recording.failure, "nothing could be read from line 3 on: no more");
}

// Some rows are about as long as the first look ahead, so that it ends at every kind of byte.
TEST(CsvRows, ReadsBackWhatWasWritten) {
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed): failures must repeat.
  std::vector<Lines> table(2000, Lines(3));
  std::string text;
  for (Lines& row : table) {
    row[0].assign(random() % 2 == 0 ? 0 : 4070 + random() % 30, 'x');
    for (std::string& cell : row) {
      for (std::size_t i = random() % 5; i > 0; --i) cell += "a,\"\r\n "[random() % 6];
      const bool is_quoted = cell.find_first_of(",\"\r\n ") != std::string::npos;
      text += is_quoted ? "\"" : "";
      for (const char c : cell) text.append(c == '"' ? 2 : 1, c);
      text += is_quoted ? "\"," : ",";
    }
    text.pop_back();
    text += Lines{"\n", "\r\n", "\r"}[random() % 3];
  }
  Window window = Chunked(text, 777);
  CsvRows rows(window, ',');
  for (const Lines& expected : table) {
    const CsvRow* row = rows.Next();
    ASSERT_NE(row, nullptr);
    ASSERT_EQ(Lines(row->cells.begin(), row->cells.end()), expected);
  }
  EXPECT_EQ(rows.Next(), nullptr);
}

TEST(CsvReader, MutatedTextGivesValidDocumentsWithOneTypePerColumn) {
  const Lines seeds = {"a,b,c\n1.5,\"x,\"\"y\"\"\",true\n-2e3,\"p\nq\",FALSE\nNA,,\n",
                       "sep=;\r\nTitle\r\n\r\na;b;b\r\n1.234,5;007;x\r\n0,5;12;y\r\n",
                       "a\tb\n\"x\" y\t1\nz\t.5\n"};
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed): failures must repeat.
  document::Parser parser;
  std::size_t documents = 0;
  for (int round = 0; round < 900; ++round) {
    const std::string text = Mutate(seeds[round % seeds.size()], ",;\t\"\"\r\n .-+e01", random);
    const Recording recording = Read(text);
    ASSERT_TRUE(recording == Read(text, {}, 1)) << text;
    StringMap<document::Type> types;
    for (const std::string& json : recording.documents) {
      const auto parsed = parser.ParseObject(json);
      ASSERT_TRUE(parsed) << text << json;
      for (const document::Value& value : **parsed) {
        if (value.is(document::Type::kNull)) continue;
        const auto type = value.is_number() ? document::Type::kDouble : value.type();
        ASSERT_EQ(types.emplace(value.key(), type).first->second, type) << text;
      }
      ++documents;
    }
  }
  EXPECT_GT(documents, 900);
}

}  // namespace
}  // namespace parallax::import
