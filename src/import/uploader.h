#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "document/parser.h"
#include "import/sink.h"

namespace parallax::import {

// Messages quote files, which may have control characters and bytes that are not UTF-8.
std::string Printable(std::string_view text);

struct Totals {
  std::uint64_t written = 0;  // Includes the replaced.
  std::uint64_t replaced = 0;
  std::uint64_t generated_ids = 0;
  std::uint64_t converted_ids = 0;
  std::uint64_t restamped = 0;  // Had system properties, which were replaced.
  std::uint64_t missing_partition_keys = 0;
  std::uint64_t rejected = 0;  // Includes the conflicts.
  std::uint64_t conflicts = 0;
};

// Sends documents to the server in batches. One batch is in flight while the next is filled; a
// second could overtake it, and change which of two records with one id wins. Not thread-safe.
class Uploader final : public Sink {
 public:
  // Gets lines such as "orders.csv:7: reason", on the caller's thread. Rejections come in file
  // order, whether the reader or the server made them.
  using Report = std::function<void(std::string_view)>;

  // Writes JSON Lines, and gives the reply of POST /api/import. It runs on another thread.
  using Write = std::function<Result<std::string>(std::string_view lines)>;

  Uploader(Write write, Report report) : write_(std::move(write)), report_(std::move(report)) {}

  // Names the file that the next records come from. `name` must outlive the uploader.
  void StartFile(std::string_view name) { file_ = name; }

  Status Add(std::uint64_t position, std::string_view json) override;
  Status Reject(std::uint64_t position, std::string reason) override;
  void Note(std::uint64_t position, std::string message) override;

  // Sends what is left, even nothing, and waits for every answer.
  [[nodiscard]] Status Flush();

  // Whether a request has failed. If so, nothing more is sent.
  const Status& status() const { return status_; }
  // The number of documents and rejections that readers have handed over.
  std::uint64_t records() const { return records_; }
  // Counts only what the server has answered for.
  const Totals& totals() const { return totals_; }

 private:
  struct Record {
    std::string_view file;
    std::uint64_t position = 0;
    std::string problem;  // Empty if the record is a line of the body.
  };
  struct Batch {
    std::string body;
    std::vector<Record> records;
  };

  Status Append(std::uint64_t position, std::string problem);
  Status Send();
  Status Settle();
  Status Count(const Result<std::string>& reply);

  Write write_;
  Report report_;
  document::Parser parser_;
  std::string_view file_;
  std::uint64_t records_ = 0;
  Totals totals_;
  Status status_;
  Batch filling_;
  Batch sent_;
  std::future<Result<std::string>> reply_;  // Last, since its thread uses the members above.
};

}  // namespace parallax::import
