#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "lang/tsql/batch/batch.h"
#include "lang/tsql/environment.h"
#include "sql/allowance.h"
#include "sql/evaluator.h"

namespace parallax::sql {

using Row = std::vector<plan::OwnedValue>;

// Roughly the memory that a value holds.
std::size_t BytesOf(const plan::OwnedValue& value);

// A table variable or a temporary table. Each statement changes it wholly or not at all.
class LocalTable {
 public:
  using Shape = lang::tsql::batch::TableShape;

  // Rows that are on their way in.
  struct Draft {
    std::vector<Row> rows;
    Charge charge;
  };

  // Text is compared under `collation`.
  LocalTable(std::shared_ptr<const Shape> shape, plan::Collation collation, Allowance& allowance);

  const Shape& shape() const { return *shape_; }
  std::shared_ptr<const lang::tsql::Rows> rows() const { return rows_; }
  std::size_t bytes() const { return charge_.bytes(); }
  // With Change::kRowNumber, from 0, after the other columns.
  std::shared_ptr<const lang::tsql::Rows> NumberedRows() const;

  // The columns that a statement names or, if it names none, all but an identity.
  [[nodiscard]] Result<std::vector<std::size_t>> FindTargets(
      std::span<const std::string> names) const;

  [[nodiscard]] Result<plan::OwnedValue> Fit(const Constant& value, std::size_t column,
                                             const Evaluator& evaluator) const;
  Draft NewDraft() const { return {{}, Charge(charge_.allowance())}; }
  // Adds `row` to the draft, with `values` in its `targets`.
  [[nodiscard]] Status Stage(Draft& draft, Row row, std::span<const std::size_t> targets,
                             std::span<const Constant> values, const Evaluator& evaluator) const;
  // The next value of the identity column, which is used up even if no row comes to have it.
  [[nodiscard]] Result<plan::OwnedValue> NextIdentity(std::size_t column,
                                                      const Evaluator& evaluator);

  [[nodiscard]] Status Append(Draft draft, const Evaluator& evaluator);
  // The rows at `places` give way to the draft's, or if that is empty are deleted.
  [[nodiscard]] Status Replace(std::span<const std::size_t> places, Draft draft,
                               const Evaluator& evaluator);

 private:
  using Keys = std::set<Row>;  // Each starts with the number of its key.

  // Fails if two of the rows have the same key, or if one has a key in `taken`.
  Result<Keys> KeysOf(std::span<const Row> rows, const Keys& taken,
                      const Evaluator& evaluator) const;

  std::shared_ptr<const Shape> shape_;
  std::shared_ptr<lang::tsql::Rows> rows_;
  Keys keys_;
  std::int64_t identities_ = 0;
  Charge charge_;
};

}  // namespace parallax::sql
