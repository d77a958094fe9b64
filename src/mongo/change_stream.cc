#include "mongo/change_stream.h"

#include <algorithm>
#include <deque>
#include <limits>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "base/limits.h"
#include "feed/seek.h"
#include "lang/mongo/errors.h"
#include "mongo/change_event.h"
#include "store/dropped_collection.h"
#include "store/replication.h"

namespace parallax::mongo {
namespace {

using lang::mongo::Code;
using lang::mongo::Refuse;

constexpr std::size_t kEventBatchBytes = 256 * limits::kKibibyte;

struct StreamOptions {
  bool is_for_cluster = false;
  EventImages images;
  bson::Field start;  // One of the three options that say where, if any.
};

// Every version is kept, so one that is required is always available.
Result<bool> WantsImage(const bson::Field& option, std::string_view no, bool* lookup) {
  const std::string_view choice = option.value.string();
  if (!option.value.is_string())
    return Refuse(Code::kTypeMismatch, "$changeStream.{} must be a string", option.name);
  if (choice == "whenAvailable" || choice == "required") return true;
  if (lookup != nullptr && choice == "updateLookup") {
    *lookup = true;
  } else if (choice != no) {
    return Refuse(Code::kBadValue, "$changeStream.{} cannot be '{}'", option.name, choice);
  }
  return false;
}

Result<StreamOptions> ParseStreamOptions(bson::Value stage) {
  if (!stage.is_object()) return Refuse(Code{6188500}, "$changeStream takes an object");
  StreamOptions options;
  for (const bson::Field& option : stage) {
    const auto& [name, value] = option;
    if (name == "resumeAfter" || name == "startAfter" || name == "startAtOperationTime") {
      const bool is_time = name == "startAtOperationTime";
      if (!value.is(is_time ? bson::Type::kTimestamp : bson::Type::kObject))
        return Refuse(Code::kTypeMismatch, "$changeStream.{} is of the wrong type", name);
      if (options.start.value.exists()) {
        return Refuse(Code{is_time || !options.start.value.is_object() ? 40674 : 50865},
                      "give only one of resumeAfter, startAfter and startAtOperationTime");
      }
      options.start = option;
    } else if (name == "fullDocument") {
      ASSIGN_OR_RETURN(options.images.after, WantsImage(option, "default", &options.images.latest));
    } else if (name == "fullDocumentBeforeChange") {
      ASSIGN_OR_RETURN(options.images.before, WantsImage(option, "off", nullptr));
    } else if (name == "allChangesForCluster") {
      options.is_for_cluster = value.truthy();
    } else if (name != "showExpandedEvents") {
      return Refuse(Code::kIDLUnknownField, "$changeStream has no option '{}'", name);
    } else if (value.truthy()) {
      return lang::mongo::Unsupported("$changeStream.showExpandedEvents");
    }
  }
  return options;
}

std::unexpected<Error> HistoryLost() {
  return Refuse(Code::kChangeStreamHistoryLost,
                "the change stream cannot go on without a gap: its changes are older than the "
                "change feed's retention, or their collection has been deleted");
}

}  // namespace

class LogChangeStream final : public ChangeStream {
 public:
  // An empty name stands for all.
  LogChangeStream(Collections& collections, std::string database, std::string collection,
                  EventImages images)
      : collections_(collections),
        store_(collections.store()),
        database_(std::move(database)),
        collection_(std::move(collection)),
        images_(images) {
    if (collections.has_had_streams_) return;
    const std::scoped_lock lock(collections.definition_mutex_);
    collections.has_had_streams_ = true;
  }

  Status Start(const bson::Field& start) {
    read_ = {store_.committed()};
    if (start.value.is(bson::Type::kTimestamp)) {
      RETURN_IF_ERROR(StartAt(start.value.timestamp()));
    } else if (start.value.exists()) {
      ASSIGN_OR_RETURN(read_, StreamPosition::Parse(start.value));
      if (read_.step == Step::kInvalidate && start.name == "resumeAfter") {
        return Refuse(Code::kInvalidResumeToken,
                      "resumeAfter cannot follow an invalidate event: use startAfter");
      }
      if (read_.sequence > store_.committed())
        return Refuse(Code::kChangeStreamFatalError, "the resume token is from another server");
    }
    catalog_ = nullptr;
    return Refill();
  }

  Result<bson::Value> Next() override {
    if (pending_.empty() && !has_ended()) RETURN_IF_ERROR(Refill());
    if (pending_.empty()) return bson::Value();
    std::tie(given_, event_) = std::move(pending_.front());
    pending_.pop_front();
    return bson::Value::Object(event_);
  }

  bool has_ended() const override { return is_invalidated_ && pending_.empty(); }
  std::string ResumeToken() const override { return (pending_.empty() ? read_ : given_).ToToken(); }
  store::Sequence seen() const override { return seen_; }

 private:
  using Step = StreamPosition::Step;

  // What is left to read of one collection.
  struct Source {
    const store::Container* container = nullptr;
    std::unique_ptr<store::LogReader> log;
    const store::Change* change = nullptr;
    bool has_drop = false;

    store::Sequence sequence() const {
      if (change != nullptr) return change->stamp.sequence;
      return has_drop ? container->version : std::numeric_limits<store::Sequence>::max();
    }
  };

  Result<store::LostDrop> LastLostDrop() const {
    ASSIGN_OR_RETURN(const auto note, store_.ReadNote(store::LostDrop::NoteName(database_)));
    return store::LostDrop::Decode(note.value_or(""));
  }

  void FindWatched(std::shared_ptr<const store::Catalog> catalog) {
    catalog_ = std::move(catalog);
    watched_.clear();
    for (const auto& [id, container] : catalog_->containers) {
      if (container->settings.collection &&
          (database_.empty() || container->database_name == database_) &&
          (collection_.empty() || container->name == collection_)) {
        watched_.push_back(container.get());
      }
    }
  }

  // The sequence just before the first change or drop since then.
  Result<store::Sequence> Before(Timestamp time) const {
    store::Sequence before = read_.sequence;
    for (const store::Container* container : watched_) {
      ASSIGN_OR_RETURN(const auto first, feed::FirstChangeSince(store_, container->id, time));
      if (first) before = std::min(before, *first - 1);
      if (store::IsDropped(container->settings) && container->modified >= time)
        before = std::min(before, container->version - 1);
    }
    return before;
  }

  // The low half of a time that this server gave out is that of a sequence, which says exactly
  // where to start. Its change may be from the second before. Any other time starts at a whole
  // second.
  Status StartAt(std::uint64_t cluster_time) {
    using std::chrono::seconds;
    FindWatched(store_.catalog());
    const Timestamp time{seconds(cluster_time >> 32)};
    const store::Sequence next = read_.sequence + 1;
    const store::Sequence distance = static_cast<std::uint32_t>(next - cluster_time);
    ASSIGN_OR_RETURN(const store::Sequence earliest, Before(time - seconds(1)));
    const bool is_exact =
        static_cast<std::uint32_t>(cluster_time) > 1 && distance < next - earliest;
    ASSIGN_OR_RETURN(store::Sequence start, Before(is_exact ? time + seconds(1) : time));
    // Sequences leap between epochs, so across one the low half says nothing.
    const bool spans_epochs = earliest < store_.replication().epochs().back().first;
    if (is_exact) start = spans_epochs ? earliest : std::min(start, next - distance - 1);
    if (time > store_.clock().Now()) {
      start = read_.sequence;
      not_before_ = time;
    }

    for (const store::Container* container : watched_) {
      ASSIGN_OR_RETURN(const bool is_whole, feed::IsWholeSince(store_, container->id, time));
      if (!is_whole) return HistoryLost();
    }
    ASSIGN_OR_RETURN(const store::LostDrop lost, LastLostDrop());
    const bool has_collection = !collection_.empty() && !watched_.empty();
    if (!has_collection && lost.time >= time + seconds(1)) return HistoryLost();
    read_ = {start};
    if (has_collection) read_.collection = watched_.front()->id;
    return {};
  }

  // Checks that no collection has been erased with events still to read.
  Status FollowCatalog() {
    auto catalog = store_.catalog();
    if (catalog == catalog_) return {};
    FindWatched(std::move(catalog));
    if (collection_.empty() ||
        !std::ranges::contains(watched_, read_.collection, &store::Container::id)) {
      ASSIGN_OR_RETURN(const store::LostDrop lost, LastLostDrop());
      if (lost.sequence > read_.sequence) return HistoryLost();
    }
    const auto current = std::ranges::find_if(watched_, [&](const store::Container* each) {
      return !store::IsDropped(each->settings) || each->version >= read_.sequence;
    });
    read_.collection = collection_.empty() || current == watched_.end() ? 0 : (*current)->id;
    return {};
  }

  // Requires that nothing is pending. After a failure, the stream is where it was.
  Status Refill() {
    // In this order: see Collections::Retire.
    seen_ = store_.committed();
    const store::Sequence through = std::min(seen_, collections_.readable_through_.load());
    RETURN_IF_ERROR(FollowCatalog());
    given_ = read_;
    const Status status = through < read_.sequence ? Status() : ReadEvents(through);
    if (status) return {};
    read_ = given_;
    pending_.clear();
    is_invalidated_ = false;
    const ErrorCode code = status.error().code;
    return code == ErrorCode::kExpired || code == ErrorCode::kNotFound ? HistoryLost() : status;
  }

  Result<std::vector<Source>> OpenSources(store::Sequence through) const {
    std::vector<Source> sources;
    for (const store::Container* container : watched_) {
      const bool is_dropped = store::IsDropped(container->settings);
      if (is_dropped && container->version < read_.sequence) continue;
      Source source{.container = container,
                    .has_drop = is_dropped && container->version <= through};
      ASSIGN_OR_RETURN(const store::LogEnd end, store_.EndOfLog(container->id));
      if (end.sequence > read_.sequence) {
        ASSIGN_OR_RETURN(source.log, store_.ReadLog(container->id, 0, read_.sequence, through));
        ASSIGN_OR_RETURN(source.change, source.log->Next());
        // The reader's view is fixed by now, so later trimming takes nothing from it.
        ASSIGN_OR_RETURN(const store::LogHorizon horizon, store_.HorizonOfLog(container->id));
        if (horizon.sequence > read_.sequence) return HistoryLost();
      }
      if (source.change != nullptr || source.has_drop) sources.push_back(std::move(source));
    }
    return sources;
  }

  Status ReadEvents(store::Sequence through) {
    ASSIGN_OR_RETURN(std::vector<Source> sources, OpenSources(through));
    for (std::size_t bytes = 0; bytes < kEventBatchBytes && !is_invalidated_;) {
      const auto source = std::ranges::min_element(sources, {}, &Source::sequence);
      if (source == sources.end() || source->sequence() > through) {
        read_ = {through, Step::kPastAll, read_.collection};
        break;
      }
      if (source->change == nullptr) {
        AddDrop(*source->container);
        source->has_drop = false;
        continue;
      }
      read_ = {source->sequence(), Step::kChange, read_.collection};
      if (source->change->log_time >= not_before_) {
        ASSIGN_OR_RETURN(std::string event,
                         ChangeEvent(store_, *source->container, *source->change, read_, images_));
        bytes += pending_.emplace_back(read_, std::move(event)).second.size();
      }
      ASSIGN_OR_RETURN(source->change, source->log->Next());
    }
    return {};
  }

  void AddDrop(const store::Container& dropped) {
    const auto add = [&](Step step) {
      const StreamPosition position{dropped.version, step, read_.collection};
      if (!(read_ < position) || dropped.modified < not_before_) return;
      read_ = position;
      pending_.emplace_back(position, DropEvent(dropped, position));
      is_invalidated_ = step == Step::kInvalidate;
    };
    const bson::Value options = bson::Value::Object(dropped.settings.collection->options);
    const bool ends_database = options[Collections::kEndsDatabaseOption].boolean();
    add(Step::kChange);
    if (ends_database && collection_.empty()) add(Step::kDropDatabase);
    if (!collection_.empty() || (ends_database && !database_.empty())) add(Step::kInvalidate);
  }

  Collections& collections_;
  const store::Store& store_;
  const std::string database_;
  const std::string collection_;
  const EventImages images_;
  Timestamp not_before_;

  std::shared_ptr<const store::Catalog> catalog_;
  std::vector<const store::Container*> watched_;  // Of that catalog, oldest first.
  store::Sequence seen_ = 0;
  StreamPosition read_;   // Every event up to here is pending, or has been given.
  StreamPosition given_;  // The same, for those given, while any is pending.
  std::deque<std::pair<StreamPosition, std::string>> pending_;
  bool is_invalidated_ = false;
  std::string event_;
};

Result<std::unique_ptr<ChangeStream>> ChangeStream::Open(Collections& collections,
                                                         std::string database,
                                                         std::string collection,
                                                         bson::Value options) {
  ASSIGN_OR_RETURN(const StreamOptions parsed, ParseStreamOptions(options));
  if (parsed.is_for_cluster && (database != "admin" || !collection.empty())) {
    return Refuse(Code::kInvalidOptions,
                  "allChangesForCluster needs {{aggregate: 1}} on the database 'admin'");
  }
  if (parsed.is_for_cluster) database.clear();
  if (database == "admin" || database == "config" || database == "local")
    return Refuse(Code::kInvalidNamespace, "the database '{}' has no change stream", database);
  if (!collection.empty()) RETURN_IF_ERROR(collections.Find(database, collection));
  auto stream = std::make_unique<LogChangeStream>(collections, std::move(database),
                                                  std::move(collection), parsed.images);
  RETURN_IF_ERROR(stream->Start(parsed.start));
  return stream;
}

}  // namespace parallax::mongo
