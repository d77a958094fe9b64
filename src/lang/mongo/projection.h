#pragma once

#include <memory>
#include <string>

#include "base/result.h"
#include "document/bson.h"
#include "lang/mongo/filter.h"
#include "lang/mongo/variables.h"

namespace parallax::lang::mongo {

// A new shape for each document, such as {name: 1, _id: 0}. Immutable, thread-safe, and cheap to
// copy. Each parser copies what it is given.
class Projection {
 public:
  Projection() = default;  // Changes nothing.

  // That of find or findAndModify, which may be missing. "items.$" refers to `filter`.
  static Result<Projection> Parse(bson::Value fields, const Filter& filter,
                                  const Variables& variables = {});
  // Those of the stages $project and $addFields.
  static Result<Projection> ParseStage(bson::Value fields, const Variables& variables);
  static Result<Projection> ParseAdditions(bson::Value fields, const Variables& variables);

  // The result is either `document` itself, or is made in `buffer`, which is cleared first.
  Result<bson::Value> Apply(bson::Value document, std::string& buffer) const;

  struct Tree;

 private:
  std::shared_ptr<const Tree> tree_;
};

}  // namespace parallax::lang::mongo
