#pragma once

#include <memory>
#include <string>

#include "base/result.h"
#include "document/bson.h"
#include "lang/mongo/filter.h"
#include "lang/mongo/variables.h"

namespace parallax::lang::mongo {

// A change to a document: operators such as {$inc: {n: 1}}, a replacement, or a pipeline.
// Immutable, thread-safe, and cheap to copy.
class Update {
 public:
  // Copies its arguments. `array_filters` may be missing.
  static Result<Update> Parse(bson::Value update, bson::Value array_filters = {},
                              const Variables& variables = {});

  bool is_replacement() const;

  // The new version of `document`, made in `buffer`, which is cleared first. Its bytes are the same
  // if nothing changed. Its _id is the old one, or the call fails. `filter` is the one that
  // found the document, and matters only to the positional operator $. The caller checks the
  // result against its own limits of size and depth.
  Result<bson::Value> Apply(bson::Value document, const Filter& filter, std::string& buffer) const;

  // The document to insert when `filter` found none, with its _id first, a new one if need be.
  Result<bson::Value> Upsert(const Filter& filter, std::string& buffer) const;

  struct Program;

 private:
  std::shared_ptr<const Program> program_;
};

}  // namespace parallax::lang::mongo
