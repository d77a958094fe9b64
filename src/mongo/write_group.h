#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "lang/mongo/filter.h"
#include "lang/mongo/sort.h"
#include "lang/mongo/update.h"
#include "mongo/collection.h"
#include "mongo/statement.h"

namespace parallax::mongo {

// The one `_id` that a statement's query allows, if that can be told at a glance.
bson::Value PinnedId(const Statement& statement);

// A statement made ready to run, with the documents that it may be about.
struct WriteStep {
  struct Target {
    store::DocumentKey key;
    std::string sort_key;  // When it was found.
  };

  // A statement that cannot be parsed gives a step that fails.
  static WriteStep Of(const Statement& statement, const lang::mongo::Variables& variables);

  // True if its targets must be found by a search, outside the transaction.
  bool needs_search() const { return !error && !own_key; }

  const Statement* statement = nullptr;
  std::optional<Error> error;
  lang::mongo::Filter filter;  // Passes all if the key says everything.
  lang::mongo::Sort sort;
  std::optional<lang::mongo::Update> update;
  std::string rewritten;  // What to insert, if the document did not begin with its `_id`.
  std::optional<store::DocumentKey> own_key;  // The only document that it can be about.
  std::vector<Target> targets;
};

// Runs steps in the body of a transaction, as many as it can. A search sees only what is on disk,
// so each target is tested again here, as is what earlier steps have written. A step is *stale* if
// its targets have all changed so that they no longer serve: it must search again, and so the group
// ends before it.
//
// A transaction logs each document once, in the order first read. So that change streams get every
// write in its order, the group also ends before one that would be merged or moved.
class WriteGroup {
 public:
  struct Done {
    std::vector<Outcome> outcomes;  // One for each step that was run.
    bool can_go_on = false;         // There are more, which need only another transaction.
  };

  // `earlier` has the keys that such transactions have written since the steps' searches.
  [[nodiscard]] static Result<Done> Run(const Batch& batch, std::span<const WriteStep> steps,
                                        std::span<const store::DocumentKey> earlier,
                                        const Collection& collection,
                                        store::Transaction& transaction);

 private:
  WriteGroup(const Batch& batch, std::span<const store::DocumentKey> earlier,
             const Collection& collection, store::Transaction& transaction)
      : batch_(batch), earlier_(earlier), collection_(collection), transaction_(transaction) {}

  // These give false if the step is stale.
  Result<bool> RunStep(const WriteStep& step, Outcome& outcome);
  Result<bool> ChangeOne(const WriteStep& step, Outcome& outcome);

  Status Upsert(const WriteStep& step, Outcome& outcome);

  // The document if it passes the step's filter, and otherwise missing.
  Result<bson::Value> ReadMatch(const WriteStep& step, const store::DocumentKey& key);
  // These give false if there was no match.
  Result<bool> ChangeIfMatch(const WriteStep& step, const store::DocumentKey& key,
                             Outcome& outcome);
  Result<bool> ChangeAnyRead(const WriteStep& step, Outcome& outcome);

  Status Insert(const store::DocumentKey& key, bson::Value document, Outcome& outcome);
  // Fails, and ends the group, if a write to this key would not be logged after all the others.
  Status TakeTurn(const store::DocumentKey& key);

  Status LoadValidator();
  // `before` is missing for an insert.
  Status Validate(bson::Value before, bson::Value after, Outcome& outcome) const;

  const Batch& batch_;
  std::span<const store::DocumentKey> earlier_;  // Those not read yet.
  const Collection& collection_;
  store::Transaction& transaction_;
  lang::mongo::Filter validator_;
  bool spares_invalid_documents_ = false;
  bool is_out_of_turn_ = false;
  std::size_t bytes_written_ = 0;
  std::string buffer_;
};

}  // namespace parallax::mongo
