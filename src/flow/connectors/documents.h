#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "flow/connectors/spool.h"
#include "flow/connectors/target.h"
#include "flow/connectors/versions.h"

namespace parallax::flow {

using DocumentVisitor = std::function<Status(store::Sequence, Operation, std::string_view json)>;

// JSON objects that a source has read, for any number of queries. Thread-safe once finished.
class Documents : public std::enable_shared_from_this<Documents> {
 public:
  static constexpr std::string_view kSequenceColumn = "#sequence";
  static constexpr std::string_view kMarkerColumn = "#marker";
  static constexpr std::string_view kOperationColumn = "__usr_opType";

  using Markers = std::array<Marker, 4>;  // For each Operation.

  explicit Documents(std::filesystem::path overflow)
      : spool_(std::move(overflow), kBlocksInMemory) {}

  [[nodiscard]] Status Add(store::Sequence sequence, Operation operation, std::string_view json);
  [[nodiscard]] Status Finish() { return spool_.Finish(/*is_durable=*/false); }

  std::size_t size() const { return spool_.records(); }
  [[nodiscard]] Status ForEach(const DocumentVisitor& visit) const;

  // With the columns above beside the documents' own; the last only if `shows_operations`.
  dataflow::FileRows AsRows(dataflow::Type shape, const Markers& markers,
                            bool shows_operations) const;

 private:
  class Table;
  static constexpr std::size_t kBlocksInMemory = 32;

  Spool spool_;
};

// The columns that drift finds in a changing set of documents. To know when they may have become
// fewer or narrower, it remembers the *witnesses*: the documents that widened them.
class Shape {
 public:
  explicit Shape(bool has_witnesses = false) : has_witnesses_(has_witnesses) {}

  const dataflow::Type& type() const { return type_; }

  [[nodiscard]] Status Add(store::Sequence sequence, std::string_view json);

  // Gives false if a witness has gone with no new document of its very shape to stand in for it.
  // The shape must then be found anew.
  [[nodiscard]] Result<bool> Replace(const Documents& gone, const Documents& added);

 private:
  bool has_witnesses_;
  dataflow::Type type_;
  dataflow::Type before_;  // The same, between calls.
  std::map<store::Sequence, dataflow::Type> witnesses_;
};

// Whether a property has gone or has another type, so that old documents would not read as they
// did.
bool ReadsOtherwise(const dataflow::Type& before, const dataflow::Type& after);

}  // namespace parallax::flow
