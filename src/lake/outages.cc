#include "lake/outages.h"

#include <algorithm>
#include <ranges>
#include <string>

#include "base/file_system.h"
#include "base/log.h"
#include "document/json_writer.h"
#include "document/parser.h"

namespace parallax::lake {
namespace {

constexpr std::size_t kMostOutages = 1000;

}  // namespace

Status Outages::Load() {
  const Result<std::string> text = FileSystem::Local().ReadWhole(file_);
  if (!text && text.error().code == ErrorCode::kNotFound) return {};
  RETURN_IF_ERROR(text);
  document::Parser parser;
  const Result<const document::Value*> saved = parser.Parse(*text);
  if (!saved) return WithContext("cannot read " + file_.string(), saved.error());
  const std::scoped_lock lock(mutex_);
  for (const document::Value& outage : **saved) {
    outages_.emplace_back(Timestamp(std::chrono::milliseconds(outage["start"].integer())),
                          Timestamp(std::chrono::milliseconds(outage["end"].integer())));
  }
  return {};
}

void Outages::Begin(Timestamp time) {
  const std::scoped_lock lock(mutex_);
  if (IsOngoing()) return;
  outages_.push_back({outages_.empty() ? time : std::max(time, outages_.back().end)});
  Save();
}

void Outages::End(Timestamp time) {
  const std::scoped_lock lock(mutex_);
  if (!IsOngoing()) return;
  outages_.back().end = std::max(time, outages_.back().start);
  const Timestamp cutoff = Rewind(time);
  std::erase_if(outages_, [&](const Outage& outage) { return outage.end <= cutoff; });
  if (outages_.size() > kMostOutages) {
    // To count an outage as later than it was can only keep a version for longer.
    outages_[1].start -= outages_[0].end - outages_[0].start;
    outages_.erase(outages_.begin());
  }
  Save();
}

std::optional<Timestamp> Outages::Cutoff(Timestamp now) const {
  const std::scoped_lock lock(mutex_);
  return IsOngoing() ? std::nullopt : std::optional(Rewind(now));
}

Timestamp Outages::Rewind(Timestamp now) const {
  Timestamp cutoff = now - retention_;
  for (const auto& [start, end] : outages_ | std::views::reverse) {
    if (end > cutoff && start < now) cutoff -= std::min(end, now) - start;
  }
  return cutoff;
}

// Uploads must go on even if the disk is full, since they are what makes room.
void Outages::Save() const {
  std::string text;
  document::JsonWriter json(text);
  json.BeginArray();
  for (const auto& [start, end] : outages_) {
    json.BeginObject().Key("start").Integer(start.time_since_epoch().count());
    json.Key("end").Integer(end.time_since_epoch().count()).EndObject();
  }
  json.EndArray();
  const Status saved = FileSystem::Local().WriteAtomically(file_, text);
  if (!saved) log::Warning("cannot record an outage: " + saved.error().message);
}

}  // namespace parallax::lake
