#include "kusto/data.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "base/format.h"
#include "base/memory.h"
#include "base/text.h"
#include "document/parser.h"
#include "external/csv_splitter.h"
#include "import/decoding.h"
#include "kusto/limits.h"

namespace parallax::kusto {
namespace {

struct Delimited {
  std::string_view format;
  std::string_view separator;
  bool has_quotes = true;
};

constexpr auto kDelimited = std::to_array<Delimited>({
    {"csv", ","},
    {"psv", "|"},
    {"scsv", ";"},
    {"sohsv", "\x01"},
    {"tsv", "\t", false},
    {"txt", "\xFF", false},  // No UTF-8 has that byte, so a line is one field.
});
constexpr std::string_view kWhitespace = " \t\r\n";

// The bytes of the object or array that `text` starts with. Of anything else, or of one that is
// never closed, those of its first line, so that the parser says what is wrong with that.
std::size_t ExtentOfValue(std::string_view text) {
  std::size_t depth = 0;
  bool is_in_string = false;
  for (std::size_t i = 0; i < text.size() && (text[0] == '{' || text[0] == '['); ++i) {
    const char c = text[i];
    if (c == '"') is_in_string = !is_in_string;
    if (is_in_string) {
      i += c == '\\' ? 1 : 0;
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if ((c == '}' || c == ']') && --depth == 0) {
      return i + 1;
    }
  }
  return std::min(text.find('\n'), text.size());
}

class Reader {
 public:
  Reader(Mapper& mapper, std::string_view data, bool skips_first)
      : mapper_(mapper), data_(data), rest_(data), skips_first_(skips_first) {}

  // Objects one after another, however they are laid out, and arrays of them.
  Status ReadJson() {
    document::Parser parser;
    while (true) {
      rest_.remove_prefix(std::min(rest_.find_first_not_of(kWhitespace), rest_.size()));
      if (rest_.empty()) return {};
      const std::size_t size = ExtentOfValue(rest_);
      ++count_;
      ASSIGN_OR_RETURN(const document::Value* value, parser.Parse(rest_.substr(0, size)));
      if (value->is(document::Type::kArray)) {
        for (const document::Value& element : *value) {
          RETURN_IF_ERROR(Add(mapper_.MapJson(element, count_)));
          ++count_;
        }
        --count_;
      } else if (value->is(document::Type::kObject)) {
        RETURN_IF_ERROR(Add(mapper_.MapJson(*value, count_)));
      } else {
        return Fail(ErrorCode::kInvalidArgument, "expected a JSON object, found {}",
                    Abbreviate(value->json()));
      }
      rest_.remove_prefix(size);
    }
  }

  Status ReadDelimited(const Delimited& delimited) {
    external::CsvFormat format{.field_terminator = std::string(delimited.separator)};
    if (!delimited.has_quotes) format.quote.reset();
    external::CsvSplitter splitter(format);
    std::vector<std::string_view> fields;
    while (!rest_.empty()) {
      ++count_;
      ASSIGN_OR_RETURN(const std::size_t size, splitter.Split(rest_, /*is_all=*/true));
      if (rest_.substr(0, size).find_first_not_of(" \r\n") == std::string_view::npos) {
        --count_;
      } else {
        fields.clear();
        for (const auto& cell : splitter.cells()) fields.push_back(cell.text);
        RETURN_IF_ERROR(Add(mapper_.MapCsv(fields, count_)));
      }
      rest_.remove_prefix(size);
    }
    return {};
  }

  // Of the record that has failed.
  std::string Place() const {
    const auto before = data_.substr(0, data_.size() - rest_.size());
    return Formatted("record {}, at line {}", count_, std::ranges::count(before, '\n') + 1);
  }

  RowBatch batch;

 private:
  Status Add(Result<std::string> row) {
    if (skips_first_ && count_ == 1) return {};
    RETURN_IF_ERROR(row);
    batch.Add(*std::move(row));
    return batch.CheckSize();
  }

  Mapper& mapper_;
  const std::string_view data_;
  std::string_view rest_;
  const bool skips_first_;
  std::size_t count_ = 0;
};

}  // namespace

Result<RowBatch> ReadRows(const Entity& table, std::string_view data, const DataOptions& options) {
  const std::string format = AsciiLower(options.format);
  const bool is_json = format == "json" || format == "multijson" || format == "singlejson";
  const auto* delimited = std::ranges::find(kDelimited, format, &Delimited::format);
  if (!is_json && delimited == kDelimited.end()) {
    return Fail(ErrorCode::kUnsupported,
                "the format '{}' is not supported: use json, multijson, csv, tsv, psv, scsv, sohsv "
                "or txt",
                Abbreviate(options.format));
  }
  if (!document::IsValidUtf8(data))
    return Fail(ErrorCode::kInvalidArgument, "the data is not UTF-8");
  if (constexpr std::string_view kMark = "\xEF\xBB\xBF"; data.starts_with(kMark))
    data.remove_prefix(kMark.size());
  ASSIGN_OR_RETURN(Mapper mapper, Mapper::Make(table, is_json, options.mapping));
  Reader reader(mapper, data, options.skips_first_record);
  if (const Status read = is_json ? reader.ReadJson() : reader.ReadDelimited(*delimited); !read)
    return WithContext("nothing was ingested: " + reader.Place(), read.error());
  if (mapper.has_matched_nothing()) {
    return Fail(ErrorCode::kInvalidArgument,
                "nothing was ingested: no property has the exact name of a column of '{}', and no "
                "mapping was named",
                table.name);
  }
  return std::move(reader.batch);
}

Result<std::string> Unzip(std::string_view bytes) {
  import::Window zipped(import::SourceOf(bytes));
  if (!import::IsGzip(zipped)) return std::string(bytes);
  import::Window unzipped(import::Gunzip(zipped));
  std::string data;
  for (std::string_view some; !(some = unzipped.Peek()).empty(); unzipped.Skip(some.size())) {
    RETURN_IF_ERROR(memory::CheckRoom("the unzipped data", 2 * data.size()));
    if (data.append(some).size() <= limits::kKustoDataBytes) continue;
    return Fail(ErrorCode::kTooLarge, "the data unzips to more than the limit of {} MiB",
                limits::kKustoDataBytes / limits::kMebibyte);
  }
  if (unzipped.status()) return data;
  return Fail(ErrorCode::kInvalidArgument, "{}", unzipped.status().error().message);
}

}  // namespace parallax::kusto
