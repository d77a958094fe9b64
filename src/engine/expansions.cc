#include "engine/expansions.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include <duckdb.hpp>
#include <duckdb/common/vector/vector_writer.hpp>
#include <duckdb/main/extension/extension_loader.hpp>

#include "base/memory.h"
#include "engine/errors.h"
#include "engine/vectors.h"
#include "plan/json_path.h"
#include "plan/plan.h"

namespace parallax::engine {
namespace {

using duckdb::idx_t;
using duckdb::LogicalType;
using duckdb::string_t;
using plan::Expansion;
using plan::JsonKind;
using RowType = duckdb::VectorStructType<string_t, std::int64_t, string_t>;

// DuckDB does not count the lists of a vector against its memory limit.
constexpr std::size_t kMostRowsAtOnce = std::size_t{1} << 24;
constexpr std::size_t kBytesPerExpandedRow = 80;  // With the room that a list keeps to grow in.
constexpr std::size_t kRowsPerLook = 4096;

// The rows of one value.
class ExpandedRows {
 public:
  ExpandedRows(duckdb::VectorWriter<duckdb::VectorListType<RowType>>& lists, std::size_t& total)
      : list_(lists.WriteDynamicList()), total_(total) {}

  void Add(std::optional<std::string_view> text, std::int64_t number, std::string_view key = "") {
    if (++total_ > kMostRowsAtOnce) {
      ThrowThroughDuckDb(
          {ErrorCode::kExhausted, "the query splits too many long strings or JSON arrays at once"});
    }
    if (total_ % kRowsPerLook == 0) {
      if (const Status room = memory::CheckRoom("the query", total_ * kBytesPerExpandedRow); !room)
        ThrowThroughDuckDb(room.error());
    }
    list_.WriteElement().WriteValue([&](auto& texts, auto& numbers, auto& keys) {
      text ? void(texts.WriteValue(Wrap(*text))) : texts.WriteNull();
      numbers.WriteValue(number);
      keys.WriteValue(Wrap(key));
    });
  }

  void AddNulls() { list_.WriteElement().WriteNull(); }

 private:
  static string_t Wrap(std::string_view text) {
    return {text.data(), static_cast<std::uint32_t>(text.size())};
  }

  duckdb::DynamicListWriter<RowType> list_;
  std::size_t& total_;
};

void Split(std::string_view text, std::string_view separator, ExpandedRows& rows) {
  for (std::int64_t position = 1;; ++position) {
    const std::size_t end = separator.empty() ? std::string_view::npos : text.find(separator);
    rows.Add(text.substr(0, end), position);
    if (end == std::string_view::npos) return;
    text.remove_prefix(end + separator.size());
  }
}

void AddItem(const plan::JsonItem& item, std::string_view key, ExpandedRows& rows) {
  const std::int64_t kind = std::to_underlying(item.kind);
  if (item.kind == JsonKind::kNull) return rows.Add(std::nullopt, kind, key);
  if (item.kind == JsonKind::kString) return rows.Add(item.Text(), kind, key);
  rows.Add(item.json, kind, key);
}

void ListMembers(std::string_view json, bool keeps_object_whole, ExpandedRows& rows) {
  const Result<std::optional<plan::JsonItem>> found = plan::FindJson(json, {});
  if (!found) ThrowThroughDuckDb(found.error());
  const plan::JsonItem whole = found->value_or(plan::JsonItem());
  const bool is_object = whole.kind == JsonKind::kObject;
  if (is_object && keeps_object_whole) return AddItem(whole, "", rows);
  std::size_t index = 0;
  for (const auto& [key, value] : plan::ListJson(whole)) {
    AddItem(value, is_object ? key.Text() : std::to_string(index++), rows);
  }
}

plan::JsonItem Whole(std::string_view json) {
  const Result<plan::JsonItem> whole = plan::ParseJson(json);
  if (!whole) ThrowThroughDuckDb(whole.error());
  return *whole;
}

void ListElements(std::string_view json, ExpandedRows& rows) {
  std::int64_t index = 0;
  for (const auto& [key, value] : plan::ListJson(Whole(json))) {
    rows.Add(value.kind == JsonKind::kNull ? std::nullopt : std::optional(value.json), index++);
  }
}

void ZipElements(std::string_view json, ExpandedRows& rows) {
  std::vector<std::vector<plan::JsonMember>> arrays;
  std::size_t longest = 0;
  for (const auto& [key, array] : plan::ListJson(Whole(json))) {
    longest = std::max(longest, arrays.emplace_back(plan::ListJson(array)).size());
  }
  for (std::size_t i = 0; i < longest; ++i) {
    std::string zipped;
    for (const std::vector<plan::JsonMember>& array : arrays) {
      zipped.append(zipped.empty() ? "[" : ",")
          .append(i < array.size() ? array[i].value.json : "null");
    }
    rows.Add(zipped + "]", static_cast<std::int64_t>(i));
  }
}

void Expand(duckdb::DataChunk& input, duckdb::ExpressionState& /*state*/, duckdb::Vector& result) {
  std::array<duckdb::UnifiedVectorFormat, 4> columns;
  for (std::size_t i = 0; i < columns.size(); ++i) input.data[i].ToUnifiedFormat(columns[i]);
  const auto& [expansions, keeps_empty, texts, separators] = columns;
  const bool is_constant = input.AllConstant();
  const idx_t count = is_constant ? 1 : input.size();
  result.SetVectorType(duckdb::VectorType::FLAT_VECTOR);
  auto lists = duckdb::FlatVector::Writer<duckdb::VectorListType<RowType>>(result, count);
  std::size_t total = 0;
  for (idx_t row = 0; row < count; ++row) {
    const std::size_t before = total;
    ExpandedRows rows(lists, total);
    if (!IsNull(texts, row) && !IsNull(separators, row)) {
      const auto expansion = Read<Expansion>(expansions, row);
      const auto text = Read<std::string_view>(texts, row);
      switch (expansion) {
        case Expansion::kSplit: Split(text, Read<std::string_view>(separators, row), rows); break;
        case Expansion::kJsonElements: ListElements(text, rows); break;
        case Expansion::kZippedElements: ZipElements(text, rows); break;
        default: ListMembers(text, expansion == Expansion::kJsonRecords, rows);
      }
    }
    if (total == before && Read<bool>(keeps_empty, row)) rows.AddNulls();
  }
  if (is_constant) result.SetVectorType(duckdb::VectorType::CONSTANT_VECTOR);
}

}  // namespace

void RegisterExpansions(duckdb::DatabaseInstance& database) {
  const LogicalType row = LogicalType::STRUCT(
      {{"c0", LogicalType::VARCHAR}, {"c1", LogicalType::BIGINT}, {"c2", LogicalType::VARCHAR}});
  duckdb::ScalarFunction function(
      duckdb::Identifier(std::string(kExpandFunction)),
      {LogicalType::BIGINT, LogicalType::BOOLEAN, LogicalType::VARCHAR, LogicalType::VARCHAR},
      LogicalType::LIST(row), Expand);
  function.SetFallible();
  function.SetNullHandling(duckdb::FunctionNullHandling::SPECIAL_HANDLING);
  duckdb::ExtensionLoader(database, "parallax").RegisterFunction(std::move(function));
}

}  // namespace parallax::engine
