#include "sql/local_table.h"

#include <algorithm>
#include <utility>

#include "base/limits.h"
#include "base/text.h"
#include "lang/tsql/comparison.h"
#include "lang/tsql/errors.h"

namespace parallax::sql {
namespace {

using lang::tsql::QueryError;
using lang::tsql::Rows;
using plan::TypeKind;

std::size_t BytesOfRows(std::span<const Row> rows) {
  std::size_t bytes = 0;
  for (const Row& row : rows) {
    for (const plan::OwnedValue& value : row) bytes += BytesOf(value);
  }
  return bytes;
}

Status CheckSize(std::size_t rows, std::size_t columns) {
  if (rows * columns <= limits::kSqlTableCells) return {};
  return Fail(ErrorCode::kTooLarge, "a table variable or temporary table is limited to {} values",
              limits::kSqlTableCells);
}

}  // namespace

std::size_t BytesOf(const plan::OwnedValue& value) {
  const auto* text = std::get_if<std::string>(&value);
  return sizeof value + (text != nullptr ? text->size() : 0);
}

LocalTable::LocalTable(std::shared_ptr<const Shape> shape, plan::Collation collation,
                       Allowance& allowance)
    : shape_(std::move(shape)), rows_(std::make_shared<Rows>()), charge_(allowance) {
  for (const auto& column : shape_->columns) {
    plan::Type type = column.type;
    if (type.is(TypeKind::kText)) type.collation = collation;
    rows_->columns.push_back({column.name, type, column.is_nullable});
  }
}

std::shared_ptr<const Rows> LocalTable::NumberedRows() const {
  auto numbered = std::make_shared<Rows>(*rows_);
  numbered->columns.push_back({std::string(lang::tsql::batch::Change::kRowNumber), plan::kInt64});
  for (std::int64_t number = 0; Row& row : numbered->values) row.emplace_back(number++);
  return numbered;
}

Result<std::vector<std::size_t>> LocalTable::FindTargets(std::span<const std::string> names) const {
  std::vector<std::size_t> targets;
  for (std::size_t i = 0; names.empty() && i < shape_->columns.size(); ++i) {
    if (!shape_->columns[i].identity) targets.push_back(i);
  }
  for (const std::string& name : names) {
    const std::optional<std::size_t> column = FindColumn(*shape_, name);
    if (!column) return QueryError(207, "invalid column name '{}'", Abbreviate(name));
    if (std::ranges::contains(targets, *column)) {
      return QueryError(264, "the column '{}' is named twice", name);
    }
    if (shape_->columns[*column].identity) {
      return QueryError(544, "the identity column '{}' cannot be given a value", name);
    }
    targets.push_back(*column);
  }
  return targets;
}

// Unlike an assignment to a variable, this cuts off nothing but spaces.
Result<plan::OwnedValue> LocalTable::Fit(const Constant& value, std::size_t column,
                                         const Evaluator& evaluator) const {
  const auto& [name, type, is_nullable] = rows_->columns[column];
  const auto* text = std::get_if<std::string>(&value.value);
  if (text != nullptr && type.length > 0 && value.type.is(type.kind)) {
    const std::size_t length =
        type.is(TypeKind::kText)
            ? CountCharacters(std::string_view(*text).substr(0, text->find_last_not_of(' ') + 1))
            : text->size();
    if (std::cmp_greater(length, type.length)) {
      return QueryError(8152, "a value is too long for the column '{}'", name);
    }
  }
  return evaluator.Coerce(value, type);
}

Status LocalTable::Stage(Draft& draft, Row row, std::span<const std::size_t> targets,
                         std::span<const Constant> values, const Evaluator& evaluator) const {
  RETURN_IF_ERROR(CheckSize(draft.rows.size() + 1, row.size()));
  for (std::size_t i = 0; i < targets.size(); ++i) {
    ASSIGN_OR_RETURN(row[targets[i]], Fit(values[i], targets[i], evaluator));
  }
  for (std::size_t i = 0; i < row.size(); ++i) {
    if (row[i].index() != 0 || rows_->columns[i].is_nullable) continue;
    return QueryError(515, "the column '{}' does not allow NULL", rows_->columns[i].name);
  }
  RETURN_IF_ERROR(draft.charge.Resize(draft.charge.bytes() + BytesOfRows({&row, 1})));
  draft.rows.push_back(std::move(row));
  return {};
}

Result<plan::OwnedValue> LocalTable::NextIdentity(std::size_t column, const Evaluator& evaluator) {
  const auto [first, step] = *shape_->columns[column].identity;
  const plan::Wide value = first + plan::Wide{step} * identities_++;
  return evaluator.Coerce({plan::Decimal(plan::kMaxPrecision, 0), value},
                          rows_->columns[column].type);
}

Result<LocalTable::Keys> LocalTable::KeysOf(std::span<const Row> rows, const Keys& taken,
                                            const Evaluator& evaluator) const {
  Keys keys;
  for (std::int64_t number = 0; const std::vector<std::size_t>& columns : shape_->keys) {
    for (const Row& row : rows) {
      Row key{number};
      for (const std::size_t i : columns) {
        const auto value = plan::Literal(rows_->columns[i].type, row[i]);
        ASSIGN_OR_RETURN(key.emplace_back(), evaluator.Evaluate(lang::tsql::EqualityKey(value)));
      }
      if (!taken.contains(key) && keys.insert(std::move(key)).second) continue;
      return QueryError(2627, "two rows would have the same key in '{}'",
                        rows_->columns[columns[0]].name);
    }
    ++number;
  }
  return keys;
}

Status LocalTable::Append(Draft draft, const Evaluator& evaluator) {
  RETURN_IF_ERROR(CheckSize(rows_->values.size() + draft.rows.size(), rows_->columns.size()));
  ASSIGN_OR_RETURN(Keys keys, KeysOf(draft.rows, keys_, evaluator));
  const std::size_t bytes = draft.charge.bytes() * (1 + shape_->keys.size());
  RETURN_IF_ERROR(draft.charge.Resize(0));
  RETURN_IF_ERROR(charge_.Resize(charge_.bytes() + bytes));
  keys_.merge(keys);
  for (Row& row : draft.rows) rows_->values.push_back(std::move(row));
  return {};
}

Status LocalTable::Replace(std::span<const std::size_t> places, Draft draft,
                           const Evaluator& evaluator) {
  std::vector<Row> rows = rows_->values;
  for (std::size_t i = 0; i < places.size(); ++i) {
    rows[places[i]] = draft.rows.empty() ? Row() : std::move(draft.rows[i]);
  }
  std::erase(rows, Row());
  ASSIGN_OR_RETURN(Keys keys, KeysOf(rows, {}, evaluator));
  RETURN_IF_ERROR(draft.charge.Resize(0));
  RETURN_IF_ERROR(charge_.Resize(BytesOfRows(rows) * (1 + shape_->keys.size())));
  keys_ = std::move(keys);
  rows_->values = std::move(rows);
  return {};
}

}  // namespace parallax::sql
