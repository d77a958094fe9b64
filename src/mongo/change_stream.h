#pragma once

#include <memory>
#include <string>

#include "base/result.h"
#include "document/bson.h"
#include "mongo/collections.h"

namespace parallax::mongo {

// The events of a $changeStream stage, read from the log. Not thread-safe.
class ChangeStream {
 public:
  // `collection` is empty for {aggregate: 1}, and `options` is the stage's object. `collections`
  // must outlive the result.
  [[nodiscard]] static Result<std::unique_ptr<ChangeStream>> Open(Collections& collections,
                                                                  std::string database,
                                                                  std::string collection,
                                                                  bson::Value options);
  virtual ~ChangeStream() = default;

  // The next event, valid until the next call. Missing if there is none for now: it never waits.
  [[nodiscard]] virtual Result<bson::Value> Next() = 0;

  // The last event was `invalidate`, so the cursor must close.
  virtual bool has_ended() const = 0;

  // An object for `postBatchResumeToken`, from which a stream resumes after the last event given.
  virtual std::string ResumeToken() const = 0;

  // Once Next has given nothing, wait with Store::WaitForCommitAfter(seen()).
  virtual store::Sequence seen() const = 0;
};

}  // namespace parallax::mongo
