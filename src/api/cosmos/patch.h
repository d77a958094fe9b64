#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "document/value.h"
#include "lang/nosql/query.h"
#include "store/item.h"

namespace parallax::api::cosmos {

// A partial update of a document. Whatever it does not touch keeps its spelling and its place.
class Patch {
 public:
  enum class Verb : std::uint8_t { kAdd, kSet, kReplace, kRemove, kIncrement, kMove };

  // From {operations, condition}, or from the bare array of operations.
  [[nodiscard]] static Result<Patch> Parse(const store::Container& container,
                                           const document::Value& request);

  bool has_condition() const { return condition_.has_value(); }

  // Fails with kPreconditionFailed if the document does not meet the condition.
  [[nodiscard]] Result<store::Item> Apply(const store::Container& container,
                                          const store::Document& document) const;

 private:
  using Path = std::vector<std::string>;

  struct Operation {
    Verb verb = Verb::kAdd;
    std::string label;  // For messages.
    Path path;
    Path from;
    std::string value;  // JSON.
  };

  [[nodiscard]] static Result<Operation> ParseOperation(const store::Container& container,
                                                        const document::Value& json);
  [[nodiscard]] static Result<std::string> Perform(const Operation& operation,
                                                   std::string_view body);

  std::vector<Operation> operations_;
  std::optional<lang::nosql::Query> condition_;
};

}  // namespace parallax::api::cosmos
