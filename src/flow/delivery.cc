#include "flow/delivery.h"

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "base/murmur.h"
#include "flow/output.h"
#include "jobs/log_source.h"
#include "store/forks.h"

namespace parallax::flow {
namespace {

// Neither 0 nor Progress::kSpoiled.
std::int64_t Fingerprint(std::string_view text) {
  return static_cast<std::int64_t>(Murmur128(text).first >> 2) + 2;
}

std::unique_ptr<Target> MakeTarget(const Services& services, const Endpoint& sink,
                                   const std::string& owner) {
  switch (sink.kind) {
    case Endpoint::Kind::kContainer: return MakeContainerTarget(services, sink, owner);
    case Endpoint::Kind::kKustoTable: return MakeKustoTarget(services, sink, owner);
    case Endpoint::Kind::kPostgres: return MakePostgresTarget(sink, owner);
    case Endpoint::Kind::kDelta: return MakeDeltaTarget(services, sink, owner);
    default: return MakeFolderTarget(services, sink, owner);
  }
}

// A sink that cannot delete takes a removal as one more version, which `__usr_opType` tells apart.
Documents::Markers MarkersFor(const Endpoint& sink) {
  const Marker write = sink.is_upsertable   ? Marker::kUpsert
                       : sink.is_updateable ? Marker::kUpdate
                                            : Marker::kInsert;
  const Marker removal = sink.is_deletable ? Marker::kDelete : write;
  return {write, sink.is_upsertable ? Marker::kUpsert : Marker::kInsert, removal, removal};
}

}  // namespace

bool RecordsChanges(const Binding& binding, const Binding::Sink& sink) {
  return !sink.endpoint.is_deletable &&
         std::ranges::any_of(sink.lineage.sources, [&](const dataflow::Step* source) {
           return binding.sources.at(source->name).captures();
         });
}

// One sink in one pass.
class Delivery::Attempt {
 public:
  Attempt(Delivery& delivery, const Pass& pass, const Binding::Sink& sink, const Observer& observer,
          Progress before)
      : delivery_(delivery),
        pass_(pass),
        moment_(pass.moment),
        sink_(sink),
        observer_(observer),
        before_(before),
        inputs_(pass.services, pass.stop),
        is_mirror_(pass.is_continuous() && !RecordsChanges(pass.binding, sink)) {
    inputs_.moment = &moment_;
    inputs_.shapes = &delivery.shapes_;
    if (sink.endpoint.alters()) inputs_.markers = MarkersFor(sink.endpoint);
    std::string lineage = Formatted(
        "{} {}", pass.epoch, is_mirror_ ? pass.definition.fingerprint + sink.endpoint.options : "");
    for (const dataflow::Step* source : sink.lineage.sources) {
      steps_.push_back(source->name);
      const store::Container* container = moment_.container(source->name);
      if (container == nullptr || !(is_mirror_ || moment_.endpoint(source->name).is_feed)) continue;
      lineage += Formatted(" {} {}", container->id, is_mirror_ ? container->analytical_since : 0);
    }
    lineage_ = Fingerprint(lineage);
    if (std::exchange(delivery.shapes_lineage_, lineage_) != lineage_) delivery.shapes_.clear();
  }

  Result<std::optional<SinkCounts>> Run(Memory::Position& position) {
    // The sink may have been written to by a history that a restore has undone.
    const bool is_ours = std::cmp_less_equal(before_.sequence, moment_.sequence()) &&
                         store::IsInHistory(pass_.services.store, before_.sequence);
    std::optional<store::Sequence> after;
    if (before_.lineage == lineage_ && is_ours) after = before_.sequence;
    if (is_mirror_) return Mirror(before_.layout > Progress::kSpoiled ? after : std::nullopt);
    if (position.lineage == lineage_)
      after = std::max<store::Sequence>(after.value_or(0), position.sequence);
    const bool is_done = pass_.is_continuous() ? after && !HasChangedSince(*after)
                                               : is_ours && before_.run == pass_.run;
    if (!is_done) RETURN_IF_ERROR(CheckDisk().and_then([&] { return TakeChanges(after); }));
    position = {lineage_, is_done ? static_cast<std::int64_t>(after.value_or(0))
                                  : static_cast<std::int64_t>(moment_.sequence())};
    return is_done ? std::nullopt : std::optional(counts_);
  }

 private:
  // Whatever the sink, what is read and written may pass through the data folder.
  Status CheckDisk() const { return pass_.services.admit_write(0); }

  bool HasChangedSince(store::Sequence sequence) const {
    if (sequence >= moment_.sequence()) return false;
    return std::ranges::any_of(steps_, [&](const std::string& step) {
      const store::Container* container = moment_.container(step);
      if (container == nullptr) return false;
      const Result<store::LogEnd> end = pass_.services.store.EndOfLog(container->id);
      return !end || end->sequence > sequence;
    });
  }

  // The sequence after which a source starts.
  Result<store::Sequence> FloorOf(const std::string& step) const {
    const jobs::Start& start = moment_.endpoint(step).start;
    if (start.kind != jobs::Start::Kind::kTime)
      return start.kind == jobs::Start::Kind::kNow ? pass_.origin : 0;
    const auto log = jobs::MakeLogSource(pass_.services.store, moment_.container(step)->id,
                                         {.is_latest_only = true});
    return log->Locate(start).transform(
        [](const jobs::Checkpoint& found) { return found.sequence; });
  }

  Status FindShape(const std::string& step, store::Sequence sequence) {
    ASSIGN_OR_RETURN(Shape shape, moment_.FindShape(step, sequence));
    if (!shape.type().members.empty() || !delivery_.shapes_.contains(step))
      delivery_.shapes_[step] = std::move(shape);
    return {};
  }

  // A run, or a pass of a record of changes: each feed gives what has come since the last.
  Status TakeChanges(std::optional<store::Sequence> last) {
    for (const std::string& step : steps_) {
      if (!moment_.endpoint(step).is_feed) continue;
      ASSIGN_OR_RETURN(const store::Sequence after, last ? *last : FloorOf(step));
      if (after == 0) continue;
      const Window window{Window::Kind::kChanges, after, moment_.sequence()};
      inputs_.windows[step] = window;
      if (!delivery_.shapes_.contains(step)) RETURN_IF_ERROR(FindShape(step, moment_.sequence()));
      ASSIGN_OR_RETURN(const Moment::Reading* changes, moment_.Read(step, window));
      RETURN_IF_ERROR(changes->documents->ForEach(
          [&](store::Sequence sequence, Operation, std::string_view json) {
            return delivery_.shapes_[step].Add(sequence, json);
          }));
    }
    ASSIGN_OR_RETURN(const Output output, Output::Compile(pass_.binding, sink_, inputs_));
    return Commit(output,
                  {.replaces = sink_.endpoint.truncates && !(pass_.is_continuous() && last)});
  }

  Result<std::optional<SinkCounts>> Mirror(std::optional<store::Sequence> after) {
    delivery_.polls_ =
        !sink_.lineage.is_steady || std::ranges::any_of(steps_, [&](const std::string& step) {
          const store::Container* container = moment_.container(step);
          return container == nullptr ||
                 (moment_.endpoint(step).keeps_expired() &&
                  container->settings.analytical_ttl_seconds != store::kKeepForever);
        });
    const auto now = std::chrono::steady_clock::now();
    const bool is_due = pass_.is_forced ||
                        (delivery_.polls_ &&
                         (!delivery_.last_build_ || now >= *delivery_.last_build_ + kPollInterval));
    if (after && !is_due && !HasChangedSince(*after)) return std::nullopt;
    RETURN_IF_ERROR(CheckDisk());
    // A mirror that polls cannot tell now which rows it was given then.
    Status status = after && !is_due && !delivery_.polls_ && sink_.lineage.is_row_by_row
                        ? Amend(*after)
                        : Diverged();
    if (!status && (IsDiverged(status.error()) || status.error().code == ErrorCode::kExpired)) {
      status = Rebuild();
      delivery_.last_build_ = now;
    }
    RETURN_IF_ERROR(status);
    delivery_.shapes_sequence_ = moment_.sequence();
    return counts_;
  }

  Status Rebuild() {
    if (std::exchange(has_tried_, false)) {
      delivery_.target_ = MakeTarget(pass_.services, sink_.endpoint, delivery_.owner_);
      ASSIGN_OR_RETURN(before_, delivery_.target_->Open(pass_.stop));
    }
    counts_ = {.rebuilds = 1};
    for (const std::string& step : steps_) {
      ASSIGN_OR_RETURN(const store::Sequence floor, FloorOf(step));
      inputs_.windows[step] = {.after = floor, .through = moment_.sequence()};
      if (floor > 0) RETURN_IF_ERROR(FindShape(step, moment_.sequence()));
    }
    ASSIGN_OR_RETURN(const Output output, Output::Compile(pass_.binding, sink_, inputs_));
    return Commit(output, {.replaces = true, .progress = {.layout = LayoutOf(output)}});
  }

  // Takes back what the versions that have ended gave, and adds what the new ones give.
  Status Amend(store::Sequence after) {
    const std::string& step = steps_.front();
    ASSIGN_OR_RETURN(const store::Sequence floor, FloorOf(step));
    const Window ended{Window::Kind::kEnded, after, moment_.sequence(), floor};
    const Window added{Window::Kind::kStanding, after, moment_.sequence()};
    if (!moment_.endpoint(step).reads_columns()) RETURN_IF_ERROR(MoveShape(step, ended, added));
    inputs_.windows[step] = ended;
    ASSIGN_OR_RETURN(const Output old_rows, Output::Compile(pass_.binding, sink_, inputs_));
    inputs_.windows[step] = added;
    ASSIGN_OR_RETURN(const Output new_rows, Output::Compile(pass_.binding, sink_, inputs_));
    if (new_rows.is_sorted() || LayoutOf(new_rows) != before_.layout) return Diverged();
    Load load{.progress = {.layout = before_.layout, .collides = before_.collides}};
    load.retractions = [&](const std::function<Status(Row)>& retract) {
      return old_rows.Run([&](Row row, Marker marker) -> Status {
        // The row may have hidden another with its key, or been hidden itself.
        if (before_.collides != 0) return Diverged();
        if (marker == Marker::kUpdate || marker == Marker::kDelete) return {};
        ++counts_.by_marker[std::to_underlying(Marker::kDelete)];
        return retract(row);
      });
    };
    has_tried_ = true;
    return Commit(new_rows, std::move(load));
  }

  Status MoveShape(const std::string& step, const Window& ended, const Window& added) {
    Inputs::Shapes& shapes = delivery_.shapes_;
    ASSIGN_OR_RETURN(const Moment::Reading* gone, moment_.Read(step, ended));
    ASSIGN_OR_RETURN(const Moment::Reading* come, moment_.Read(step, added));
    if (!shapes.contains(step) || delivery_.shapes_sequence_ != ended.after)
      RETURN_IF_ERROR(FindShape(step, ended.after));
    const dataflow::Type before = shapes[step].type();
    ASSIGN_OR_RETURN(const bool is_exact, shapes[step].Replace(*gone->documents, *come->documents));
    if (!is_exact) RETURN_IF_ERROR(FindShape(step, moment_.sequence()));
    return ReadsOtherwise(before, shapes[step].type()) ? Diverged() : Status();
  }

  std::int64_t LayoutOf(const Output& output) const {
    std::vector<std::string> terms;
    for (const auto& [name, type] : output.columns())
      terms.push_back(Formatted("{} {}\n", name, dataflow::TypeName(type)));
    std::ranges::sort(terms);
    for (const std::string& step : steps_) {
      if (moment_.endpoint(step).reads_columns())
        terms.push_back(lake::SerializeSchema(*moment_.table(step).schema));
    }
    return Fingerprint(std::ranges::fold_left(terms, std::string(), std::plus()));
  }

  Status Commit(const Output& output, Load load) {
    load.columns = output.columns();
    load.keys = output.keys();
    load.has_markers = output.has_markers();
    load.may_clear = sink_.endpoint.truncates || before_.layout != 0;
    load.progress.commits = before_.commits + 1;
    load.progress.run = pass_.run;
    load.progress.sequence = static_cast<std::int64_t>(moment_.sequence());
    load.progress.lineage = lineage_;
    load.stop = pass_.stop;
    load.rows = [&](const std::function<Status(Row, Marker)>& take) -> Status {
      RETURN_IF_ERROR(output.Run([&](Row row, Marker marker) {
        ++counts_.by_marker[std::to_underlying(marker)];
        return take(row, marker);
      }));
      counts_.commits = 1;
      return observer_(counts_);
    };
    return delivery_.target_->Commit(load);
  }

  Delivery& delivery_;
  const Pass& pass_;
  Moment& moment_;
  const Binding::Sink& sink_;
  const Observer& observer_;
  Progress before_;
  Inputs inputs_;
  const bool is_mirror_;
  std::vector<std::string> steps_;  // Of its sources.
  std::int64_t lineage_ = 0;
  SinkCounts counts_;
  bool has_tried_ = false;  // To amend, so that the target must be opened again.
};

Result<std::optional<SinkCounts>> Delivery::Deliver(const Pass& pass, const Binding::Sink& sink,
                                                    Memory::Position& position,
                                                    const Observer& observer) {
  if (target_ == nullptr || options_ != sink.endpoint.options)
    target_ = MakeTarget(pass.services, sink.endpoint, owner_);
  options_ = sink.endpoint.options;
  ASSIGN_OR_RETURN(const Progress before, target_->Open(pass.stop));
  auto counts = Attempt(*this, pass, sink, observer, before).Run(position);
  if (!pass.is_continuous()) target_.reset();  // It may be long until the next run.
  return counts;
}

}  // namespace parallax::flow
