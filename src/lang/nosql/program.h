#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lang/nosql/access.h"
#include "lang/nosql/ast.h"
#include "lang/nosql/query.h"
#include "lang/nosql/settings.h"
#include "lang/nosql/summary_plan.h"

namespace parallax::lang::nosql {

// What a Query holds. It never moves, since the tree points into the text and the settings.
struct Program {
  // How much of each document has to be parsed.
  enum class Needs : std::uint8_t { kNothing, kBody, kSystemProperties };

  std::string text;
  StringMap<Value> parameters;
  Settings settings;
  Select select;
  std::size_t slots = 0;
  Condition condition;
  std::vector<Ordering> order;
  std::optional<SummaryPlan> summary_plan;
  bool copies_documents = false;  // Whether each row is the document, which `needs` then ignores.
  Needs needs = Needs::kNothing;
  const Expression* first_user_call = nullptr;
};

// pager.cc
[[nodiscard]] Result<Page> RunPage(const Program& program, DocumentSource& source,
                                   const RunOptions& options);

// client_plan.cc
[[nodiscard]] Result<std::string> WriteClientPlan(const Select& select, bool is_one_range,
                                                  bool counts_distinct);

}  // namespace parallax::lang::nosql
