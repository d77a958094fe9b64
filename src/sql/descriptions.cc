#include "sql/descriptions.h"

#include <initializer_list>
#include <string>
#include <utility>

#include "base/format.h"
#include "sql/types.h"

namespace parallax::sql {
namespace {

using plan::kBoolean;
using plan::kInt16;
using plan::kInt32;
using plan::kUint8;
using plan::TypeKind;

constexpr plan::Type kName = plan::NationalText(128);
constexpr plan::Type kLongName = plan::NationalText(4000);

struct Cell {
  std::string_view column;
  plan::Type type;
  plan::OwnedValue value;
};

// Makes the columns from a row for a stand-in, so that there are columns even with no rows.
template <typename Cells>
lang::tsql::Rows Tabulate(std::span<const Column> described, const Cells& cells_of) {
  lang::tsql::Rows rows;
  for (const Cell& cell : cells_of(Column{"", kInt32}, 0)) {
    rows.columns.push_back({std::string(cell.column), cell.type});
  }
  for (const Column& column : described) {
    std::vector<plan::OwnedValue>& row = rows.values.emplace_back();
    for (Cell& cell : cells_of(column, std::ssize(rows.values)))
      row.push_back(std::move(cell.value));
  }
  return rows;
}

// The type's number on the wire, where every fixed type has a form that allows null.
std::int64_t WireType(const plan::Type& type, const TypeFacts& facts) {
  if (type.is_integer()) return 38;
  if (type.is_floating()) return 109;
  if (type.is_money()) return 110;
  return type.is(TypeKind::kMinuteTime) || type.is(TypeKind::kCoarseTime) ? 111 : facts.id;
}

std::int64_t WireLength(const TypeFacts& facts) { return facts.bytes < 0 ? 65535 : facts.bytes; }

}  // namespace

std::string Declaration(const plan::Type& type) {
  const std::string_view name = plan::BaseTypeName(type);
  if (type.is(TypeKind::kText) || type.is(TypeKind::kBytes)) {
    return Formatted("{}({})", name, type.length == 0 ? "max" : std::to_string(type.length));
  }
  if (type.is(TypeKind::kDecimal)) {
    return Formatted("{}({},{})", name, type.precision, type.scale);
  }
  const bool has_scale =
      type.is(TypeKind::kTimeOfDay) || type.is(TypeKind::kTime) || type.is(TypeKind::kZonedTime);
  return has_scale ? Formatted("{}({})", name, type.scale) : std::string(name);
}

lang::tsql::Rows DescribeColumns(std::span<const Column> columns, std::string_view collation) {
  return Tabulate(columns, [&](const Column& column, std::int64_t ordinal) {
    const plan::Type& type = column.type;
    const TypeFacts facts = FactsOf(type);
    const bool is_text = type.is(TypeKind::kText);
    return std::vector<Cell>{
        {"is_hidden", kBoolean, false},
        {"column_ordinal", kInt32, ordinal},
        {"name", kLongName, column.name.empty() ? plan::OwnedValue() : column.name},
        {"is_nullable", kBoolean, column.is_nullable},
        {"system_type_id", kInt32, facts.id},
        {"system_type_name", plan::NationalText(256), Declaration(type)},
        {"max_length", kInt16, facts.bytes},
        {"precision", kUint8, facts.precision},
        {"scale", kUint8, facts.scale},
        {"collation_name", kName, is_text ? std::string(collation) : plan::OwnedValue()},
        {"user_type_id", kInt32},
        {"user_type_database", kName},
        {"user_type_schema", kName},
        {"user_type_name", kName},
        {"assembly_qualified_type_name", kLongName},
        {"xml_collection_id", kInt32},
        {"xml_collection_database", kName},
        {"xml_collection_schema", kName},
        {"xml_collection_name", kName},
        {"is_xml_document", kBoolean, false},
        {"is_case_sensitive", kBoolean,
         is_text && type.collation >= plan::Collation::kAccentInsensitive},
        {"is_fixed_length_clr_type", kBoolean, false},
        {"source_server", kName},
        {"source_database", kName},
        {"source_schema", kName},
        {"source_table", kName},
        {"source_column", kName},
        {"is_identity_column", kBoolean, false},
        {"is_part_of_unique_key", kBoolean},
        {"is_updateable", kBoolean, false},
        {"is_computed_column", kBoolean, false},
        {"is_sparse_column_set", kBoolean, false},
        {"ordinal_in_order_by_list", kInt16},
        {"order_by_is_descending", kBoolean},
        {"order_by_list_length", kInt16},
        {"tds_type_id", kInt32, WireType(type, facts)},
        {"tds_length", kInt32, WireLength(facts)},
        {"tds_collation_id", kInt32},
        {"tds_collation_sort_id", kUint8},
    };
  });
}

lang::tsql::Rows DescribeParameters(std::span<const Column> parameters) {
  return Tabulate(parameters, [](const Column& parameter, std::int64_t ordinal) {
    const TypeFacts facts = FactsOf(parameter.type);
    return std::vector<Cell>{
        {"parameter_ordinal", kInt32, ordinal},
        {"name", kName, parameter.name},
        {"suggested_system_type_id", kInt32, facts.id},
        {"suggested_system_type_name", plan::NationalText(256), Declaration(parameter.type)},
        {"suggested_max_length", kInt16, facts.bytes},
        {"suggested_precision", kUint8, facts.precision},
        {"suggested_scale", kUint8, facts.scale},
        {"suggested_user_type_id", kInt32},
        {"suggested_user_type_database", kName},
        {"suggested_user_type_schema", kName},
        {"suggested_user_type_name", kName},
        {"suggested_assembly_qualified_type_name", kLongName},
        {"suggested_xml_collection_id", kInt32},
        {"suggested_xml_collection_database", kName},
        {"suggested_xml_collection_schema", kName},
        {"suggested_xml_collection_name", kName},
        {"suggested_is_xml_document", kBoolean, false},
        {"suggested_is_case_sensitive", kBoolean, false},
        {"suggested_is_fixed_length_clr_type", kBoolean, false},
        {"suggested_is_input", kBoolean, true},
        {"suggested_is_output", kBoolean, false},
        {"formal_parameter_name", kName},
        {"suggested_tds_type_id", kInt32, WireType(parameter.type, facts)},
        {"suggested_tds_length", kInt32, WireLength(facts)},
    };
  });
}

}  // namespace parallax::sql
