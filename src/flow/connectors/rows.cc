#include "flow/connectors/rows.h"

#include <ranges>
#include <variant>

#include "base/encoding.h"
#include "base/murmur.h"
#include "document/json_writer.h"

namespace parallax::flow {

void AppendObject(std::string& json, Row row, std::span<const dataflow::Column> columns) {
  document::JsonWriter writer(json);
  writer.BeginObject();
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (row[i].index() == 0) continue;
    writer.Key(columns[i].name).Json("");
    dataflow::AppendJson(json, row[i], columns[i].type);
  }
  writer.EndObject();
}

Result<RowHasher::Hash> RowHasher::Of(Row row, std::span<const dataflow::Column> columns,
                                      std::span<const std::size_t> chosen) {
  bytes_.clear();
  for (const std::size_t i : chosen) {
    bytes_ += static_cast<char>(row[i].index());
    if (const auto* text = std::get_if<std::string_view>(&row[i])) {
      if (columns[i].type.is_json()) {
        ASSIGN_OR_RETURN(const document::Value* value, parser_.Parse(*text));
        AddNested(*value, columns[i].type);
      } else {
        AddText(*text);
      }
    } else if (const auto* integer = std::get_if<std::int64_t>(&row[i])) {
      AppendLittleEndian(bytes_, *integer);
    } else if (const auto* real = std::get_if<double>(&row[i])) {
      AppendLittleEndian(bytes_, *real + 0.0);  // So that -0 is 0.
    } else if (const auto* wide = std::get_if<plan::Wide>(&row[i])) {
      AppendLittleEndian(bytes_, *wide);
    } else if (const auto* flag = std::get_if<bool>(&row[i])) {
      bytes_ += static_cast<char>(*flag);
    }
  }
  return Murmur128(bytes_);
}

void RowHasher::AddText(std::string_view text) {
  AppendLittleEndian(bytes_, static_cast<std::uint32_t>(text.size()));
  bytes_ += text;
}

void RowHasher::AddNested(const document::Value& value, const dataflow::Type& type) {
  using dataflow::Kind;
  const bool is_null = !value.exists() || value.is(document::Type::kNull);
  bytes_ += static_cast<char>(is_null);
  if (is_null) return;
  if (type.is(Kind::kStruct)) {
    for (const dataflow::Column& member : type.members) AddNested(value[member.name], member.type);
  } else if (type.is(Kind::kArray) || type.is(Kind::kMap)) {
    for (const document::Value& each : value) {
      bytes_ += ',';
      AddText(each.key());
      AddNested(each, type.element());
    }
    bytes_ += ']';
  } else if (type.is_floating() && value.is_number()) {
    AppendLittleEndian<double>(
        bytes_, type.is(Kind::kFloat) ? static_cast<float>(value.number()) : value.number());
  } else {
    std::string_view text = value.is(document::Type::kString) ? value.string() : value.json();
    if (type.is(Kind::kTimestamp)) text = text.substr(0, text.find_last_not_of("Z0.") + 1);
    AddText(text);
  }
}

std::vector<std::size_t> IdentityOf(const Load& load) {
  if (!load.keys.empty()) return load.keys;
  return std::ranges::to<std::vector>(std::views::iota(0UZ, load.columns.size()));
}

}  // namespace parallax::flow
