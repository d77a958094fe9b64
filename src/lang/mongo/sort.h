#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "document/bson.h"
#include "lang/mongo/path.h"
#include "lang/mongo/stream.h"

namespace parallax::lang::mongo {

// An order of documents, such as {age: -1, name: 1}. Immutable, thread-safe, and cheap to copy.
class Sort {
 public:
  struct Term {
    std::string_view dotted;
    Path path;
    bool descending = false;
  };

  Sort() = default;  // No order.

  // Copies `order`, which is an object or missing. {$natural: 1 or -1} gives no order,
  // since documents do not show it: that is for whatever finds them.
  static Result<Sort> Parse(bson::Value order);

  std::span<const Term> terms() const;
  bool empty() const { return terms().empty(); }

  // Appends bytes that sort as the document does. An array counts as its least element, or its
  // greatest if the order descends, and a missing value as null.
  Status AppendKey(std::string& out, bson::Value document) const;

  // The first `limit` documents of `input` in this order, or all of them if that is 0. Ties keep
  // their order. What does not fit in memory goes to nameless files in `spill_folder`; if that is
  // empty, the stream fails instead.
  StreamPtr Apply(StreamPtr input, std::int64_t limit,
                  const std::filesystem::path& spill_folder) const;

 private:
  struct Terms;
  std::shared_ptr<const Terms> terms_;
};

// As Sort::Apply, by the bytes that `append_key` gives.
StreamPtr SortedBy(StreamPtr input, std::int64_t limit, const std::filesystem::path& spill_folder,
                   std::function<Status(std::string& key, bson::Value document)> append_key);

}  // namespace parallax::lang::mongo
