#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "document/bson.h"
#include "lang/mongo/variables.h"

namespace parallax::mongo {

// One write as a client asked for it. Its values point into the request.
struct Statement {
  enum class Kind : std::uint8_t { kInsert, kUpdate, kDelete };

  bool may_insert() const { return kind == Kind::kInsert || is_upsert; }

  Kind kind = Kind::kInsert;
  bson::Value document;  // What to insert, or the update.
  bson::Value query;
  bson::Value array_filters;
  bson::Value constants;  // More variables, for an update that is a pipeline.
  bson::Value sort;
  bson::Value hint;
  bool is_multi = false;
  bool is_upsert = false;
};

// Statements on one collection. Each sees those before it, and is atomic for each document.
struct Batch {
  enum class Image : std::uint8_t { kNone, kBefore, kAfter };

  std::vector<Statement> statements;
  lang::mongo::Variables variables;
  bool is_ordered = true;  // It stops at the first failure.
  bool skips_validation = false;
  Image image = Image::kNone;  // The version of the document that each outcome is to hold.
};

// What a statement did. One that fails counts nothing, as in MongoDB, though if it was on many
// documents it may have changed some.
struct Outcome {
  std::int64_t count = 0;  // Inserted, matched or deleted.
  std::int64_t modified = 0;
  bson::OwnedValue upserted_id;
  bson::OwnedValue image;
  std::optional<Error> error;
  std::string details;  // More fields for the error, as an object. May be empty.
};

}  // namespace parallax::mongo
