#pragma once

#include <functional>
#include <vector>

#include "document/value.h"
#include "lake/column.h"
#include "lake/part.h"
#include "plan/expression.h"

namespace parallax::spark {

// The conditions that Spark has pushed down. They only rule out files and blocks: Spark tests each
// row again, so one that is not understood is passed over.
class Filter {
 public:
  // Each of `conditions` is {op, of: [condition...]} or {op, path, values}. `root` is as
  // ChooseFields gives it, and must outlive the filter.
  Filter(const lake::Field& root, const document::Value& conditions);

  // False only if no row within the bounds can pass.
  bool MayPass(const std::function<lake::Bounds(lake::FieldPath)>& bounds_of) const;

 private:
  // For what is not understood, these give null and nothing.
  plan::ExpressionPtr Read(const document::Value& condition);
  plan::Expressions ReadOperands(const document::Value& condition);

  const lake::Field& root_;
  std::vector<lake::Column> columns_;  // By ColumnId.
  plan::Expressions conditions_;
};

}  // namespace parallax::spark
