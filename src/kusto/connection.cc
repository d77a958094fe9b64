#include "kusto/connection.h"

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/format.h"
#include "base/text.h"
#include "document/parser.h"
#include "feed/change_writer.h"
#include "jobs/fields.h"
#include "jobs/log_source.h"
#include "kusto/rows.h"

namespace parallax::kusto {
namespace {

using jobs::Batch;
using jobs::Checkpoint;

// Of the changes up to `made`, the documents as they now stand. After that, every version.
class Writes final : public jobs::Source {
 public:
  Writes(const store::Store& store, store::ContainerId container, store::Sequence made)
      : store_(store), log_(jobs::MakeLogSource(store, container, {})), made_(made) {}

  store::ContainerId container() const override { return log_->container(); }
  bool needs_history() const override { return true; }

  // Any time will do, since the log keeps the entry of each live document.
  Result<Checkpoint> Locate(const jobs::Start& start) override {
    return jobs::MakeLogSource(store_, container(), {.is_latest_only = true})->Locate(start);
  }

  Result<Batch> Read(const Checkpoint& after, const std::stop_token& stop) override {
    ASSIGN_OR_RETURN(Batch batch, log_->Read(after, stop));
    ASSIGN_OR_RETURN(const auto latest,
                     after.sequence < made_ ? store_.TakeSnapshot(container()) : nullptr);
    for (jobs::Event& event : std::exchange(batch.events, {})) {
      if (event.change.is_removal()) continue;
      ASSIGN_OR_RETURN(const bool is_wanted,
                       event.change.stamp.sequence > made_ ? true : latest->Shows(event.change));
      if (is_wanted) batch.events.push_back(std::move(event));
    }
    return batch;
  }

 private:
  const store::Store& store_;
  const std::unique_ptr<jobs::Source> log_;
  const store::Sequence made_;
};

// What a connection keeps in its table.
struct Progress {
  std::string Encode() const {
    return Formatted("{} {} {}", checkpoint.sequence, misfits, last_misfit);
  }

  static Progress Decode(std::string_view text) {
    const std::vector<std::string_view> words = Split(text, ' ');
    return {{ParseNumber<store::Sequence>(words[0]).value_or(0)},
            ParseNumber<std::uint64_t>(words[1]).value_or(0),
            std::string(words[2].begin(), text.end())};
  }

  Checkpoint checkpoint;
  std::uint64_t misfits = 0;
  std::string last_misfit;
};

class TableSink final : public jobs::Sink {
 public:
  TableSink(Tables& tables, std::shared_ptr<const store::Container> source, jobs::JobId job,
            std::string_view table, std::string_view mapping)
      : tables_(tables),
        source_(std::move(source)),
        memo_(Formatted("connection/{}", job)),
        table_(table),
        mapping_(mapping) {}

  Status Check() {
    ASSIGN_OR_RETURN(const Entity* table, FindTable());
    return Mapper::Make(*table, true, mapping_).transform([](const Mapper&) {});
  }

  // Until it has written something, the runtime's own record says where it starts.
  Result<std::optional<Checkpoint>> Open() override {
    ASSIGN_OR_RETURN(const Entity* table, FindTable());
    ASSIGN_OR_RETURN(const std::optional<std::string> kept, tables_.ReadMemo(*table, memo_));
    progress_ = kept ? Progress::Decode(*kept) : Progress();
    return kept ? std::optional(progress_.checkpoint) : std::nullopt;
  }

  // A document cannot be sent back, so one that does not fit must not hold up those after it.
  Status Write(Batch& batch, const std::stop_token& /*stop*/) override {
    ASSIGN_OR_RETURN(const Entity* table, FindTable());
    ASSIGN_OR_RETURN(Mapper mapper, Mapper::Make(*table, true, mapping_, source_->path()));
    mapper.reads_type_tags = source_->settings.collection.has_value();
    Progress next = progress_;
    const document::Value* record = nullptr;
    mapper.on_misfit = [&](const Error& error) {
      ++next.misfits;
      next.last_misfit =
          Formatted("document '{}', {}", Abbreviate((*record)["id"].string()), error.message);
    };
    const feed::ChangeWriter writer(*source_);
    RowBatch rows;
    std::string text;
    std::size_t taken = 0;
    for (; taken < batch.events.size() && rows.CheckSize(); ++taken) {
      text.clear();
      writer.AppendDocument(text, batch.events[taken].change);
      ASSIGN_OR_RETURN(record, parser_.Parse(text));
      Result<std::string> row = mapper.MapJson(*record, 1);
      row ? rows.Add(*std::move(row)) : mapper.on_misfit(row.error());
    }
    if (taken < batch.events.size()) batch.Truncate(taken);
    next.checkpoint = batch.checkpoint;
    RETURN_IF_ERROR(tables_.Append(*directory_, *table, rows.rows, {{memo_, next.Encode()}}));
    progress_ = std::move(next);
    return {};
  }

  // The rows stay, since the table may have others.
  Status Reset(const std::stop_token& /*stop*/) override {
    ASSIGN_OR_RETURN(const Entity* table, FindTable());
    return tables_.Append(*directory_, *table, {}, {{memo_, std::nullopt}});
  }

  Status Forget(const std::stop_token& stop) override { return Reset(stop); }

  std::vector<std::string> warnings() const override {
    if (progress_.misfits == 0) return {};
    return {Formatted("{} values did not fit the table, and were left out; the last: {}",
                      progress_.misfits, progress_.last_misfit)};
  }

 private:
  // Valid until the next call.
  Result<const Entity*> FindTable() {
    ASSIGN_OR_RETURN(directory_, tables_.Read(source_->database_name));
    return directory_->Get(Entity::Kind::kTable, table_);
  }

  Tables& tables_;
  const std::shared_ptr<const store::Container> source_;
  const std::string memo_;
  const std::string table_;
  const std::string mapping_;
  std::shared_ptr<const Directory> directory_;
  Progress progress_;
  document::Parser parser_;
};

Result<jobs::Pipeline> Make(Tables& tables, const jobs::Definition& definition) {
  const store::Store& store = tables.store();
  const auto catalog = store.catalog();
  const document::Value& json = definition.json;
  ASSIGN_OR_RETURN(const auto source, jobs::SourceContainer(json, *catalog));
  ASSIGN_OR_RETURN(const std::string_view table, jobs::TextField(json, "table"));
  ASSIGN_OR_RETURN(const std::string_view mapping, jobs::TextField(json, "mapping", ""));
  ASSIGN_OR_RETURN(const jobs::Start start, jobs::StartField(json, "retrievalStartDate", "now"));
  auto sink = std::make_unique<TableSink>(tables, source, definition.id, table, mapping);
  RETURN_IF_ERROR(sink->Check());
  const store::Child* job =
      catalog->FindChild(store::Child::kAccount, jobs::kJobChildKind, definition.name);
  return jobs::Pipeline{
      .source = std::make_unique<Writes>(store, source->id, job != nullptr ? job->version : 0),
      .sink = std::move(sink),
      .target = Formatted("{}/{}", source->database_name, table),
      .start = start};
}

}  // namespace

jobs::Preset ConnectionPreset(Tables& tables) {
  return {
      .kind = "kustoConnection",
      .fields = {{"database"}, {"container"}, {"table"}, {"mapping", true}, {"retrievalStartDate"}},
      .make = [&tables](const jobs::Definition& definition) { return Make(tables, definition); }};
}

}  // namespace parallax::kusto
