#include <algorithm>
#include <utility>

#include "base/format.h"
#include "flow/connectors/draft.h"
#include "lake/delta_log.h"

// Each commit is one file, named after the number of commits before it. The progress is a note that
// is written afterwards, so a commit that a crash cuts short is made again under the same name.
namespace parallax::flow {
namespace {

std::string FolderNoteOf(std::string_view owner) { return Formatted("flow/sink/{}", owner); }

// Its log would be left naming files that are gone.
Status RefuseToClearDeltaTable(const external::Place& folder, const Endpoint& sink) {
  ASSIGN_OR_RETURN(
      const std::vector<std::string> log,
      FilesIn(*folder.storage, external::JoinPath(folder.path, lake::DeltaLog::kFolderName)));
  if (log.empty()) return {};
  return Fail(ErrorCode::kInvalidArgument,
              "{} is a Delta table, which only a sink of the format 'delta' may truncate",
              sink.shown);
}

class FolderTarget final : public Target {
 public:
  FolderTarget(const Services& services, Endpoint sink, std::string owner)
      : services_(services), sink_(std::move(sink)), owner_(std::move(owner)) {}

  Result<Progress> Open(const std::stop_token& /*stop*/) override {
    ASSIGN_OR_RETURN(const auto note, services_.store.ReadNote(FolderNoteOf(owner_)));
    progress_ = Progress::Decode(note.value_or(""));
    return progress_;
  }

  Status Commit(const Load& load) override {
    RETURN_IF_ERROR(RefuseRetractions(load));
    if (load.is_mirror() && !load.replaces && !sink_.file_name.empty()) return Diverged();
    ASSIGN_OR_RETURN(const external::Place folder, FindFolder(services_, sink_));
    if (load.replaces && sink_.truncates) RETURN_IF_ERROR(RefuseToClearDeltaTable(folder, sink_));
    ASSIGN_OR_RETURN(
        const std::vector<std::string> before,
        load.replaces ? FilesIn(*folder.storage, folder.path) : std::vector<std::string>());
    // Earlier runs of the same flow may have written what a mirror would not write again.
    const auto is_own = [&](const std::string& name) { return name.starts_with(Prefix()); };
    if (!load.may_clear && std::ranges::any_of(before, is_own)) return NotEmpty(sink_);
    ASSIGN_OR_RETURN(const std::unique_ptr<Draft> draft, Write(load));
    if (load.replaces && load.is_mirror()) {
      progress_.layout = Progress::kSpoiled;
      RETURN_IF_ERROR(services_.store.WriteNote(FolderNoteOf(owner_), progress_.Encode()));
    }
    const std::string name = NameOf(load);
    if (draft->rows() > 0 || load.replaces || progress_.commits == 0 || !sink_.file_name.empty()) {
      RETURN_IF_ERROR(draft->Publish(folder, name));
    } else {
      RETURN_IF_ERROR(RemoveFile(folder, name));
    }
    for (const std::string& old : before) {
      if (old != name && (sink_.truncates || is_own(old))) RETURN_IF_ERROR(RemoveFile(folder, old));
    }
    return services_.store.WriteNote(FolderNoteOf(owner_), load.progress.Encode());
  }

 private:
  std::string Prefix() const { return Formatted("part-{}-", owner_); }

  // A whole output always has the same name, so that it takes the place of the last at one moment.
  std::string NameOf(const Load& load) const {
    if (!sink_.file_name.empty()) return sink_.file_name;
    return Formatted(
        "{}{:08}{}", Prefix(), load.replaces ? 0 : load.progress.commits,
        sink_.kind == Endpoint::Kind::kJson ? ".json" : external::ExtensionOf(sink_.format));
  }

  Result<std::unique_ptr<Draft>> Write(const Load& load) const {
    std::vector<dataflow::Column> columns = load.columns;
    for (dataflow::Column& column : columns) {
      if (sink_.kind == Endpoint::Kind::kParquet) column.type = StoredType(column.type);
      if (sink_.kind == Endpoint::Kind::kCsv) column.type = {dataflow::Kind::kString};
    }
    ASSIGN_OR_RETURN(auto draft, Draft::Make(services_, sink_.kind, sink_.format, columns));
    RowFitter fitter(load.columns, columns);
    RETURN_IF_ERROR(load.rows([&](Row row, Marker) { return draft->Add(fitter.Fit(row)); }));
    return draft;
  }

  const Services& services_;
  const Endpoint sink_;
  const std::string owner_;
  Progress progress_;
};

}  // namespace

std::unique_ptr<Target> MakeFolderTarget(const Services& services, Endpoint sink,
                                         std::string owner) {
  return std::make_unique<FolderTarget>(services, std::move(sink), std::move(owner));
}

Status ForgetFolderTarget(const Services& services, std::string_view owner) {
  return services.store.WriteNote(FolderNoteOf(owner), std::nullopt);
}

}  // namespace parallax::flow
