#pragma once

#include <functional>
#include <string_view>

#include "base/result.h"
#include "lang/mongo/context.h"
#include "lang/mongo/variables.h"

namespace parallax::lang::mongo {

// What an update operator makes of the value at its path. Either may be missing: a field that is
// absent, or one that is to be. It points into its operand.
using Modifier = std::function<Result<Value>(Value current, Context& context)>;

struct ModifierKind {
  std::string_view name;
  Result<Modifier> (*parse)(std::string_view path, Value operand, const Variables& variables);
  // Whether it is an error if the path runs into a scalar, even when nothing would be written.
  bool needs_viable_path = false;
};

const ModifierKind* FindModifier(std::string_view name);  // Null if there is none.

Modifier Setting(Value value);

}  // namespace parallax::lang::mongo
