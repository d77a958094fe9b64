#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "lang/dataflow/types.h"

// The columns of a Delta table, which have stored types, and the `schemaString` that spells them.
namespace parallax::flow {

using DeltaColumns = std::vector<lang::dataflow::Column>;

// Refuses names that Delta's readers would.
[[nodiscard]] Result<std::string> WriteDeltaSchema(const DeltaColumns& columns);

// Refuses what a flow could not write faithfully.
[[nodiscard]] Result<DeltaColumns> ReadDeltaSchema(std::string_view json);

// Adds to a table's columns, and widens them, until they can hold `given`. Gives true if one was
// widened, so that files must be rewritten.
[[nodiscard]] Result<bool> GrowToHold(DeltaColumns& table,
                                      std::span<const lang::dataflow::Column> given);

}  // namespace parallax::flow
