#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "document/value.h"

// How a query asks for documents, and what an index may do to offer fewer. The executor tests the
// whole filter on every candidate and sorts for itself, so a source may offer too many documents.
// It must never leave out one that could match, nor offer one twice in a scan.
//
// Values order as  undefined < null < false < true < numbers < strings < arrays < objects.
// Numbers compare as doubles, so 1 is 1.0 and -0 is 0. Strings compare by their UTF-8 bytes. All
// arrays tie, and so do all objects. A document that lacks a sort path is not dropped: it sorts as
// undefined. Documents that tie on every path order by Candidate::created: ascending, or descending
// if the first path is.
namespace parallax::lang::nosql {

// Appends a value's sort key: bytes that compare as the values do. No key is a prefix of another.
// A key is one byte for the type, then 8 bytes for a number, or for a string its bytes, each plus
// one, and a zero.
void AppendSortKey(std::string& out, const document::Value& value);

// The JSON of a null, boolean, finite number or string, from its sort key.
std::string JsonOfSortKey(std::string_view key);

// Turns the bytes of `key` from `start` on into ones that order the other way.
void FlipBits(std::string& key, std::size_t start);

struct Step {
  std::string property;
  bool is_any_element = false;  // Instead of a property: each element of an array.

  auto operator<=>(const Step&) const = default;
};

// From the root of a document. Never empty. It may name a system property, such as _ts.
using Path = std::vector<Step>;

// The sort keys from `low` to just before `high`. Equality, IN, ranges and string prefixes all come
// to this. Only nulls, booleans, numbers and strings ever lie inside.
struct Interval {
  std::string low;
  std::string high;

  // It holds the key with any others after it too, as a composite index has them.
  static Interval Only(const std::string& key) { return {key, key + '\xFF'}; }
  bool is_one_key() const { return *this == Only(low); }  // If so, `low` is that key.
  bool operator==(const Interval&) const = default;
};

// True of every document that gives the query a row, and maybe of others. There is no negation, so
// a source may take any node that it cannot answer as always true.
struct Condition {
  enum class Kind : std::uint8_t {
    kAnd,    // Of `children`. With none it is always true, which happens only at the root.
    kOr,     // Of two or more `children`.
    kMatch,  // Some value at `path` is in one of `intervals`.
  };

  Kind kind = Kind::kAnd;
  std::vector<Condition> children;
  Path path;
  std::vector<Interval> intervals;  // Ascending and disjoint. With none, nothing matches.

  bool is_always_true() const { return kind == Kind::kAnd && children.empty(); }
};

// One key of an ORDER BY. The path has no array step.
struct Ordering {
  Path path;
  bool is_descending = false;
};

// Requires a path with no array step.
const document::Value& ValueAt(const document::Value& document, const Path& path);

// A document's *position* in an order is bytes that ascend: the sort key at each path, with every
// bit flipped if that path descends; then `created`, big-endian, flipped if the first path
// descends.

// The current version of a document. The text need last only for the visit.
struct Candidate {
  std::string_view key;   // Unique in the source. Continuation tokens hold it.
  std::string_view body;  // A JSON object, which may lack its system properties.
  std::uint64_t created = 0;
  std::uint64_t sequence = 0;  // This and `time` are only passed on to AppendDocument.
  Timestamp time;
  // For ScanInOrder: a promise that neither this candidate nor any later one has a position below
  // these bytes. Empty promises nothing.
  std::string_view floor;
};

// The documents that one request may see: a container, or the part of it that the request names.
// A scan sees every write that was acknowledged before it began.
class DocumentSource {
 public:
  using Visitor = std::function<bool(const Candidate&)>;  // False ends the scan.

  virtual ~DocumentSource() = default;

  // Visits the candidates whose key is `from_key` or greater, in key order. That order must not
  // depend on whether an index is used, since one may come or go between two pages.
  [[nodiscard]] virtual Status Scan(const Condition& condition, std::string_view from_key,
                                    const Visitor& visit) = 0;

  // Visits at least the candidates whose position is `from_position` or greater. That may be empty
  // or any other bytes, such as a position cut short. Any order is right, but the executor can stop
  // only once a floor passes its page. So an exact index gives each candidate's position as its
  // floor, and a top 10 reads 12 documents. An index that has just the first path, or just the
  // start of a long string, gives that prefix of the position. Documents not indexed yet go first,
  // with no floor. Requires a non-empty `order`.
  [[nodiscard]] virtual Status ScanInOrder(const Condition& condition,
                                           std::span<const Ordering> /*order*/,
                                           std::string_view /*from_position*/,
                                           const Visitor& visit) {
    return Scan(condition, {}, visit);
  }

  // True if Scan would offer no more than about `most` candidates, and that is quick to tell.
  virtual bool OffersFew(const Condition& /*condition*/, std::size_t /*most*/) { return false; }

  // Appends the document as clients see it, with its system properties.
  virtual void AppendDocument(std::string& out, const Candidate& candidate) const {
    out.append(candidate.body);
  }
};

}  // namespace parallax::lang::nosql
