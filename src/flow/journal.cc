#include "flow/journal.h"

#include <algorithm>
#include <utility>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/format.h"
#include "base/packing.h"
#include "base/text.h"
#include "lang/nosql/date_time.h"

namespace parallax::flow {
namespace {

constexpr std::size_t kRunsKept = 50;

std::int64_t MillisecondsOf(Timestamp time) { return time.time_since_epoch().count(); }
Timestamp TimeAt(std::int64_t milliseconds) {
  return Timestamp(std::chrono::milliseconds(milliseconds));
}

void PackRun(Packer& out, const Run& run) {
  out.Number(run.number)
      .Number(std::to_underlying(run.trigger))
      .Number(std::to_underlying(run.state));
  out.Bytes(run.parameters)
      .Bytes(run.error)
      .Number(MillisecondsOf(run.started))
      .Number(MillisecondsOf(run.ended));
  out.Number(std::ssize(run.sources));
  for (const auto& [name, rows] : run.sources) out.Bytes(name).Number(rows.value_or(-1));
  out.Number(std::ssize(run.sinks));
  for (const auto& [name, counts] : run.sinks) {
    out.Bytes(name).Number(counts.commits).Number(counts.rebuilds);
    for (const std::int64_t rows : counts.by_marker) out.Number(rows);
  }
}

Run UnpackRun(Unpacker& in) {
  Run run{in.Number(),
          static_cast<Run::Trigger>(in.Number()),
          static_cast<Run::State>(in.Number()),
          std::string(in.Bytes()),
          std::string(in.Bytes()),
          TimeAt(in.Number()),
          TimeAt(in.Number())};
  for (std::int64_t left = in.Number(); left > 0; --left) {
    std::optional<std::int64_t>& rows = run.sources[std::string(in.Bytes())];
    if (const std::int64_t known = in.Number(); known >= 0) rows = known;
  }
  for (std::int64_t left = in.Number(); left > 0; --left) {
    SinkCounts& counts = run.sinks[std::string(in.Bytes())];
    counts.commits = in.Number();
    counts.rebuilds = in.Number();
    for (std::int64_t& rows : counts.by_marker) rows = in.Number();
  }
  return run;
}

std::string PackMemory(const Memory& memory) {
  Packer out;
  out.Bytes(memory.identity).Number(memory.epoch).Number(static_cast<std::int64_t>(memory.origin));
  out.Bytes(memory.applied)
      .Number(MillisecondsOf(memory.next_time))
      .Number(std::ssize(memory.positions));
  for (const auto& [sink, position] : memory.positions)
    out.Bytes(sink).Number(position.lineage).Number(position.sequence);
  for (const Run& run : memory.runs) PackRun(out, run);
  return out.Finish();
}

Memory UnpackMemory(Unpacker in) {
  Memory memory{std::string(in.Bytes()), in.Number(), static_cast<store::Sequence>(in.Number()),
                std::string(in.Bytes()), TimeAt(in.Number())};
  for (std::int64_t left = in.Number(); left > 0; --left) {
    Memory::Position& position = memory.positions[std::string(in.Bytes())];
    position = {in.Number(), in.Number()};
  }
  while (!in.empty()) memory.runs.push_back(UnpackRun(in));
  return memory;
}

}  // namespace

SinkCounts& SinkCounts::operator+=(const SinkCounts& more) {
  for (std::size_t i = 0; i < by_marker.size(); ++i) by_marker[i] += more.by_marker[i];
  commits += more.commits;
  rebuilds += more.rebuilds;
  return *this;
}

void Run::Write(document::JsonWriter& json) const {
  constexpr auto kTriggers = std::to_array({"apply", "manual", "schedule", "continuous"});
  constexpr auto kStates = std::to_array({"queued", "running", "succeeded", "failed"});
  constexpr auto kMarkers = std::to_array({"inserted", "updated", "upserted", "deleted"});
  const auto write_time = [&](std::string_view name, Timestamp time) {
    json.Key(name);
    time == Timestamp() ? json.Null()
                        : json.String(lang::nosql::FormatInstant(time, "yyyy-MM-ddTHH:mm:ss.fffZ"));
  };
  json.BeginObject().Key("number").Integer(number).Key("trigger").String(
      kTriggers[std::to_underlying(trigger)]);
  json.Key("state").String(kStates[std::to_underlying(state)]).Key("error");
  error.empty() ? json.Null() : json.String(error);
  if (!parameters.empty()) json.Key("parameters").Json(parameters);
  write_time("started", started);
  write_time("ended", ended);
  json.Key("milliseconds");
  is_over() && started != Timestamp() ? json.Integer((ended - started).count()) : json.Null();
  json.Key("sources").BeginArray();
  for (const auto& [name, rows] : sources) {
    json.BeginObject().Key("name").String(name).Key("rows");
    (rows ? json.Integer(*rows) : json.Null()).EndObject();
  }
  json.EndArray().Key("sinks").BeginArray();
  for (const auto& [name, counts] : sinks) {
    json.BeginObject().Key("name").String(name).Key("rows").Integer(counts.rows());
    for (std::size_t i = 0; i < kMarkers.size(); ++i)
      json.Key(kMarkers[i]).Integer(counts.by_marker[i]);
    json.Key("commits")
        .Integer(counts.commits)
        .Key("rebuilds")
        .Integer(counts.rebuilds)
        .EndObject();
  }
  json.EndArray().EndObject();
}

Run& Memory::Enqueue(Run::Trigger trigger) {
  const std::int64_t number = runs.empty() ? 1 : runs.back().number + 1;
  if (const auto oldest = std::ranges::find_if(runs, &Run::is_over);
      runs.size() >= kRunsKept && oldest != runs.end())
    runs.erase(oldest);
  return runs.emplace_back(number, trigger);
}

Run* Memory::Find(std::int64_t number) {
  const auto found = std::ranges::find(runs, number, &Run::number);
  return found == runs.end() ? nullptr : &*found;
}

Result<std::shared_ptr<Journal>> Journal::Open(store::Store& store, jobs::JobId job,
                                               store::Sequence origin) {
  auto journal = std::make_shared<Journal>(store, Formatted("flow/{}", job));
  ASSIGN_OR_RETURN(const std::optional<std::string> note, store.ReadNote(journal->note_));
  journal->memory_ =
      note ? UnpackMemory(Unpacker(*note))
           : Memory{.identity = AsciiLower(EncodeHex(RandomBytes(8))), .origin = origin};
  return journal;
}

Status Journal::Save() {
  const std::scoped_lock saving(saving_mutex_);
  return store_.WriteNote(note_, With(PackMemory));
}

Status Journal::Erase() { return store_.WriteNote(note_, std::nullopt); }

}  // namespace parallax::flow
