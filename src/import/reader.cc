#include "import/reader.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/limits.h"
#include "base/text.h"
#include "import/csv_reader.h"
#include "import/decoding.h"
#include "import/json_reader.h"
#include "import/parquet_reader.h"

namespace parallax::import {
namespace {

using namespace std::string_view_literals;

constexpr auto kExtensions = std::to_array<std::pair<std::string_view, Format>>({
    {".json", Format::kJson},
    {".jsonl", Format::kJson},
    {".ndjson", Format::kJson},
    {".csv", Format::kCsv},
    {".tsv", Format::kCsv},
    {".parquet", Format::kParquet},
});

// The first bytes of files that would otherwise be taken for garbled CSV.
constexpr auto kForeignFormats = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"\xFF\xFE", "UTF-16 text; save it as UTF-8, or pipe it through iconv -f UTF-16 -t UTF-8"},
    {"\xFE\xFF", "UTF-16 text; save it as UTF-8, or pipe it through iconv -f UTF-16 -t UTF-8"},
    {"PK\x03\x04", "a ZIP archive or a workbook; unzip it, or save the sheet as CSV"},
    {"\xD0\xCF\x11\xE0", "an Excel workbook; save the sheet as CSV"},
    {"\x28\xB5\x2F\xFD", "Zstandard data; pipe it through zstdcat"},
    {"\xFD\x37zXZ", "xz data; pipe it through xzcat"},
    {"BZh91AY", "bzip2 data; pipe it through bzcat"},
    {"ARROW1\0"sv, "an Arrow IPC file; save it as Parquet"},
});

std::optional<Format> FormatFromName(std::string_view path) {
  std::string name = AsciiLower(path);
  if (name.ends_with(".gz")) name.resize(name.size() - 3);
  for (const auto& [extension, format] : kExtensions) {
    if (name.ends_with(extension)) return format;
  }
  return std::nullopt;
}

// Looks past the first line, which may be a comment or a damaged record.
bool LooksLikeJson(std::string_view head) {
  if (head.starts_with(kByteOrderMark)) head.remove_prefix(kByteOrderMark.size());
  head = TrimWhitespace(head);
  if (head.starts_with('{') || head.starts_with('[')) return true;
  return std::ranges::any_of(Split(head, '\n') | std::views::take(3), [](std::string_view line) {
    line = TrimWhitespace(line);
    const bool is_quoted_in_csv = line.starts_with(R"({"")");
    return line == "{" || line == "[" || (line.starts_with(R"({")") && !is_quoted_in_csv) ||
           line.starts_with(R"([{")");
  });
}

Result<Format> ChooseFormat(std::string_view path, std::string_view head) {
  for (const auto& [magic, description] : kForeignFormats) {
    if (head.starts_with(magic)) return Fail(ErrorCode::kUnsupported, "this is {}", description);
  }
  if (const auto format = FormatFromName(path)) return *format;
  if (head.starts_with("PAR1") && head.contains('\0')) return Format::kParquet;
  return LooksLikeJson(head) ? Format::kJson : Format::kCsv;
}

}  // namespace

Status ReadFile(const std::string& path, const Options& options, Sink& sink,
                ProgressObserver observer) {
  ASSIGN_OR_RETURN(const auto input, Input::Open(path, std::move(observer)));
  ASSIGN_OR_RETURN(const Format evident,
                   ChooseFormat(path, input->content().Head(64 * limits::kKibibyte)));
  const Format format = options.format.value_or(evident);
  if (format == Format::kJson) return ReadJson(SkipByteOrderMark(input->content()), sink);
  if (format == Format::kParquet) return ReadParquet(*input, options.nan_as_null, sink);
  const auto rewind = [&](std::string_view stage) {
    return input->Rewind(stage).transform([&] { return &SkipByteOrderMark(input->content()); });
  };
  return ReadCsv(rewind, options.csv, sink);
}

}  // namespace parallax::import
