#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "api/mongo/call.h"

// What the commands that write have in common.
namespace parallax::api::mongo {

using parallax::mongo::Batch;
using parallax::mongo::Outcome;
using parallax::mongo::Statement;
using Outcomes = parallax::mongo::Writer::Outcomes;

// With the command's options, and no statements yet.
[[nodiscard]] Result<Batch> EmptyBatch(const Call& call, const Fields& fields);

// As Call::Documents, but it refuses none or too many.
[[nodiscard]] Result<std::vector<bson::Value>> StatementsOf(const Call& call,
                                                            std::string_view list);

// An update, or with no `update` a delete, with the options that every way to spell one shares.
[[nodiscard]] Result<Statement> ChangeOf(const Fields& fields, bson::Value query,
                                         bson::Value update);

[[nodiscard]] Result<Outcomes> WriteAndWait(const Call& call, std::string_view database,
                                            std::string_view name, const Batch& batch);

// A reply's `n`.
std::int64_t Affected(const Outcome& outcome);

}  // namespace parallax::api::mongo
