#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "jobs/archive/folder.h"
#include "jobs/archive/row.h"
#include "jobs/mirror/mapping.h"
#include "jobs/pipeline.h"

namespace parallax::jobs::archive {

struct FileFormat {
  std::string_view extension;
  Status (*write)(std::span<const Row>, std::unique_ptr<WritableFile>);
};

// Puts each change into exactly one file. While the newest file is small, it is replaced by one
// that has the next batch too, so a trickle of changes makes few files and is still soon on disk.
//
// Removals need Event::previous, and so do replacements if `mapping` can leave documents out.
class FileSink final : public Sink {
 public:
  FileSink(Folder folder, const FileFormat& format, mirror::Mapping mapping)
      : folder_(std::move(folder)), format_(format), mapping_(std::move(mapping)) {}

  Result<std::optional<Checkpoint>> Open() override;
  Status Write(Batch& batch, const std::stop_token& stop) override;
  Status Reset(const std::stop_token& /*stop*/) override { return folder_.SetFilesAside(); }
  std::vector<std::string> warnings() const override { return warnings_; }

 private:
  [[nodiscard]] Result<std::optional<Row>> RowOf(const Event& event, const std::stop_token& stop);
  // What the copy holds for a version: its JSON, or nothing, or why the query cannot take it.
  [[nodiscard]] Result<std::optional<std::string>> Shape(const mirror::Version& version,
                                                         const std::stop_token& stop);
  std::string FileName() const;
  void CloseFile();

  Folder folder_;
  const FileFormat format_;
  mirror::Mapping mapping_;
  document::Parser parser_;
  std::vector<Row> rows_;  // Of the newest file, if it can still grow.
  std::size_t bytes_ = 0;  // Of those rows.
  std::vector<std::string> warnings_;
};

}  // namespace parallax::jobs::archive
