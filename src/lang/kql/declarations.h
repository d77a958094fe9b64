#pragma once

#include <vector>

#include "base/result.h"
#include "lang/kql/environment.h"
#include "lang/syntax/token_stream.h"

// The parts of the grammar that management commands share with queries.
namespace parallax::lang::kql {

[[nodiscard]] Result<plan::Type> ParseType(syntax::TokenStream& tokens);

// (name: type, ...). Refuses a name that is repeated. Given `has_star`, it takes a `*` too.
[[nodiscard]] Result<std::vector<Column>> ParseSchema(syntax::TokenStream& tokens,
                                                      bool* has_star = nullptr);

// (parameters) { body }. Checks the syntax alone, and gives both as they were written.
[[nodiscard]] Result<StoredFunction> ParseFunction(syntax::TokenStream& tokens);

// The same for { body } alone.
[[nodiscard]] Result<StoredFunction> ParseView(syntax::TokenStream& tokens);

}  // namespace parallax::lang::kql
