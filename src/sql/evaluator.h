#pragma once

#include <stop_token>

#include "base/result.h"
#include "engine/engine.h"
#include "plan/expression.h"

namespace parallax::sql {

// A value and its type.
struct Constant {
  plan::Type type;
  plan::OwnedValue value;

  bool is_null() const { return value.index() == 0; }
};

// Runs queries and works out expressions, without the engine where they are simple.
struct Evaluator {
  [[nodiscard]] Status Run(const plan::Query& query, const engine::RowSink& sink) const;

  // Requires an expression that reads no column.
  [[nodiscard]] Result<plan::OwnedValue> Evaluate(const plan::ExpressionPtr& expression) const;

  // As an assignment converts. A null of any type fits.
  [[nodiscard]] Result<plan::OwnedValue> Coerce(const Constant& constant,
                                                const plan::Type& to) const;

  // A null gives the empty string, or 0.
  [[nodiscard]] Result<std::string> AsText(const Constant& constant) const;
  [[nodiscard]] Result<std::int64_t> AsInteger(const Constant& constant) const;

  engine::Engine& engine;
  std::stop_token stop;
};

}  // namespace parallax::sql
