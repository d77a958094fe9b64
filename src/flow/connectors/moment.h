#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "flow/connectors/documents.h"
#include "lake/lake.h"

namespace parallax::flow {

// All of a flow's sources at one sequence. What it reads once, every sink shares. Not thread-safe.
class Moment {
 public:
  using Sources = std::map<std::string, Endpoint, std::less<>>;  // By step.

  struct Reading {
    std::shared_ptr<Documents> documents;
    Shape shape;  // Only for a whole window.
  };

  // With `is_followed`, shapes have witnesses. `sources` must outlive the result.
  [[nodiscard]] static Result<Moment> Take(const Services& services, const Sources& sources,
                                           bool is_followed, const std::stop_token& stop);

  store::Sequence sequence() const { return sequence_; }
  const Endpoint& endpoint(const std::string& step) const { return sources_.at(step); }
  // Null for files.
  const store::Container* container(const std::string& step) const;
  // Requires an analytical source.
  const lake::Snapshot& table(const std::string& step) const {
    return tables_.at(container(step)->id);
  }

  // The documents of a container, or of JSON files, for which the window must be whole.
  [[nodiscard]] Result<const Reading*> Read(const std::string& step, const Window& window);
  // That of all the documents that stood at `sequence`.
  [[nodiscard]] Result<Shape> FindShape(const std::string& step, store::Sequence sequence);

  // The rows of an analytical source, with the table's schema. Unless the window is whole, it fails
  // with Diverged if they are too many for memory.
  [[nodiscard]] Result<lake::Snapshot> ReadTable(const std::string& step, const Window& window);

  [[nodiscard]] Result<dataflow::FileRows> ReadFiles(const std::string& step);

  // For each source that has been read, its rows, if they are known.
  const std::map<std::string, std::optional<std::int64_t>>& counts() const { return counts_; }

 private:
  Moment(const Services& services, const Sources& sources, bool is_followed, std::stop_token stop)
      : services_(services), sources_(sources), is_followed_(is_followed), stop_(std::move(stop)) {}

  Status Visit(const std::string& step, const Window& window, const DocumentVisitor& visit);
  Status VisitStored(const std::string& step, const Window& window, const DocumentVisitor& take);
  void Count(const std::string& step, std::size_t rows);

  const Services& services_;
  const Sources& sources_;
  bool is_followed_;
  std::stop_token stop_;
  store::Sequence sequence_ = 0;
  std::map<std::string, std::shared_ptr<const store::Container>> containers_;
  std::vector<std::shared_ptr<store::LogPin>> pins_;
  std::map<store::ContainerId, lake::Snapshot> tables_;
  std::map<std::pair<std::string, Window>, Reading> readings_;
  std::map<std::string, dataflow::FileRows> files_;
  std::map<std::string, std::optional<std::int64_t>> counts_;
};

}  // namespace parallax::flow
