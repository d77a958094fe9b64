#include "jobs/ledger.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "document/json_writer.h"
#include "document/parser.h"

namespace parallax::jobs {
namespace {

constexpr std::string_view kNote = "jobs";
constexpr auto kSaveDelay = std::chrono::seconds(1);

bool PinsLog(const Record& record) { return record.needs_history && !record.has_let_go; }

// Sequences are account-wide, so one position serves for all of a job's logs.
class PinOfLogs final : public store::LogPin {
 public:
  PinOfLogs(const store::Store& store, const Record& record) {
    pins_.push_back(store.PinLog(record.source, record.checkpoint.sequence));
    for (const store::ContainerId other : record.other_sources)
      pins_.push_back(store.PinLog(other, record.checkpoint.sequence));
  }

  store::Sequence position() const override { return pins_.front()->position(); }
  void Advance(store::Sequence position) override {
    for (const auto& pin : pins_) pin->Advance(position);
  }

 private:
  std::vector<std::shared_ptr<store::LogPin>> pins_;
};

void WriteRecord(document::JsonWriter& json, JobId id, const Record& record) {
  json.BeginObject().Key("id").Integer(id).Key("source").Integer(record.source);
  json.Key("otherSources").BeginArray();
  for (const store::ContainerId other : record.other_sources) json.Integer(other);
  json.EndArray().Key("checkpoint").String(record.checkpoint.Encode());
  json.Key("needsHistory").Boolean(record.needs_history).Key("paused").Boolean(record.is_paused);
  json.Key("mustReset").Boolean(record.must_reset).Key("letGo").Boolean(record.has_let_go);
  if (record.stopped_since)
    json.Key("stoppedSince").Integer(record.stopped_since->time_since_epoch().count());
  json.EndObject();
}

Result<Record> ReadRecord(const document::Value& json) {
  Record record{.source = static_cast<store::ContainerId>(json["source"].integer()),
                .needs_history = json["needsHistory"].boolean(),
                .is_paused = json["paused"].boolean(),
                .must_reset = json["mustReset"].boolean(),
                .has_let_go = json["letGo"].boolean()};
  for (const document::Value& other : json["otherSources"])
    record.other_sources.push_back(static_cast<store::ContainerId>(other.integer()));
  ASSIGN_OR_RETURN(record.checkpoint, Checkpoint::Decode(json["checkpoint"].string()));
  if (const document::Value& since = json["stoppedSince"]; since.exists())
    record.stopped_since = Timestamp(std::chrono::milliseconds(since.integer()));
  return record;
}

}  // namespace

Status Ledger::Load() {
  ASSIGN_OR_RETURN(const auto note, store_.ReadNote(kNote));
  if (!note) return {};
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* records, parser.Parse(*note));
  const std::scoped_lock lock(mutex_);
  for (const document::Value& json : *records) {
    Entry& entry = entries_[static_cast<JobId>(json["id"].integer())];
    ASSIGN_OR_RETURN(entry.record, ReadRecord(json));
    Pin(entry, true);
  }
  return {};
}

Record Ledger::Get(JobId id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(id);
  return found == entries_.end() ? Record() : found->second.record;
}

void Ledger::Put(JobId id, const Record& record) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = entries_[id];
  const Record before = std::exchange(entry.record, record);
  Pin(entry, before.source != record.source || before.other_sources != record.other_sources);
  SaveSoon();
}

void Ledger::Erase(JobId id) {
  const std::scoped_lock lock(mutex_);
  if (entries_.erase(id) > 0) SaveSoon();
}

std::vector<JobId> Ledger::ids() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::to<std::vector>(std::views::keys(entries_));
}

void Ledger::Pin(Entry& entry, bool has_moved_to_another_log) {
  const store::Sequence sequence = entry.record.checkpoint.sequence;
  if (PinsLog(entry.record) && (has_moved_to_another_log || entry.pins.empty() ||
                                sequence < entry.pins.back()->position())) {
    entry.pins.push_back(std::make_shared<PinOfLogs>(store_, entry.record));
  }
}

void Ledger::SaveSoon() {
  is_dirty_ = true;
  if (std::exchange(is_save_due_, true)) return;
  scheduler_.RunAt(Scheduler::Time::clock::now() + kSaveDelay, [this] {
    {
      const std::scoped_lock lock(mutex_);
      is_save_due_ = false;
    }
    std::ignore = Save();  // The store has logged the cause.
  });
}

Status Ledger::Save() {
  const std::scoped_lock saving(saving_mutex_);
  std::unique_lock lock(mutex_);
  if (!std::exchange(is_dirty_, false)) return {};
  const std::map<JobId, Entry> saved = entries_;
  lock.unlock();

  std::string note;
  document::JsonWriter json(note);
  json.BeginArray();
  for (const auto& [id, entry] : saved) WriteRecord(json, id, entry.record);
  json.EndArray();
  const Status written = store_.WriteNote(kNote, note);

  lock.lock();
  if (!written) SaveSoon();
  RETURN_IF_ERROR(written);
  for (auto& [id, entry] : entries_) {
    const auto was = saved.find(id);
    if (was == saved.end() || was->second.pins != entry.pins || entry.pins.empty()) continue;
    const Record& on_disk = was->second.record;
    if (!PinsLog(on_disk) && !PinsLog(entry.record)) {
      entry.pins.clear();
      continue;
    }
    entry.pins.erase(entry.pins.begin(), entry.pins.end() - 1);
    entry.pins.back()->Advance(
        std::min(on_disk.checkpoint.sequence, entry.record.checkpoint.sequence));
  }
  return {};
}

}  // namespace parallax::jobs
