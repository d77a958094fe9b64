#include "audit/log.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <string_view>
#include <utility>

#include "base/encoding.h"
#include "base/format.h"
#include "base/log.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "document/parser.h"

namespace parallax::audit {
namespace {

constexpr std::size_t kTextBytes = 1024;
constexpr std::size_t kMostRoutines = 10'000;
constexpr std::string_view kThroughTime = R"({"time":"2000-01-01T00:00:00.000000Z")";

bool IsRefusal(const Status& outcome) {
  return !outcome && (outcome.error().code == ErrorCode::kUnauthorized ||
                      outcome.error().code == ErrorCode::kForbidden);
}

void WriteText(document::JsonWriter& json, std::string_view name, std::string_view text) {
  if (text.empty()) return;
  const std::string_view start = Utf8Prefix(text, kTextBytes);
  const std::string kept = document::IsValidUtf8(start) ? std::string(start) : EncodePercent(start);
  json.Key(name).String(start.size() < text.size() ? kept + "..." : kept);
}

// JSON leaves these as they are, but some readers end a line at them.
void EscapeLineBreaks(std::string& json) {
  constexpr auto kBreaks = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"\xC2\x85", "\\u0085"}, {"\xE2\x80\xA8", "\\u2028"}, {"\xE2\x80\xA9", "\\u2029"}});
  for (const auto& [bytes, escape] : kBreaks) {
    for (std::size_t at = json.find(bytes); at != std::string::npos; at = json.find(bytes, at))
      json.replace(at, bytes.size(), escape);
  }
}

std::string LineOf(const Event& event, const Status& outcome, Log::Moment now) {
  std::string line;
  document::JsonWriter json(line);
  json.BeginObject().Key("time").String(Formatted("{:%FT%T}Z", now));
  WriteText(json, "who", event.actor.who);
  WriteText(json, "from", event.actor.address);
  WriteText(json, "protocol", event.actor.protocol);
  WriteText(json, "action", event.action);
  if (!event.is_routine || !outcome) WriteText(json, "target", event.target);
  if (!event.details.empty()) {
    json.Key("details").BeginObject();
    for (const auto& [name, text] : event.details) WriteText(json, name, text);
    json.EndObject();
  }
  json.Key("outcome").String(outcome ? "done" : IsRefusal(outcome) ? "refused" : "failed");
  if (!outcome) json.Key("error").String(ErrorCodeName(outcome.error().code));
  json.EndObject();
  EscapeLineBreaks(line);
  return line;
}

void Append(RollingFile& file, const Event& event, const Status& outcome, Log::Moment now) {
  const std::string line = LineOf(event, outcome, now);
  if (const Status kept = file.Append(line + '\n', outcome.has_value()); !kept)
    log::Error("the audit log may lack a line", {{"cause", kept.error().message}, {"line", line}});
}

}  // namespace

Log::~Log() {
  const std::scoped_lock lock(mutex_);
  ReportOmitted();
}

void Log::Record(const Event& event, const Status& outcome) {
  const Timestamp now = clock_.Now();
  if (!outcome) {
    if (AdmitFailure(event.actor, now)) Append(failures_, event, outcome, Stamp());
  } else if (!event.is_routine || AdmitRoutine(event, now)) {
    Append(actions_, event, outcome, Stamp());
  }
}

Log::Moment Log::Stamp() {
  Moment last = last_stamp_.load();
  Moment next;
  do {
    const Timestamp now = clock_.Now();  // After `last`, so that it cannot be older.
    const bool is_tied = std::chrono::floor<Timestamp::duration>(last) == now;
    next = is_tied ? last + Moment::duration(1) : Moment(now);
  } while (!last_stamp_.compare_exchange_weak(last, next));
  return next;
}

bool Log::Allowance::Take(const std::string& source) {
  if (total == most_for_all || taken[source] == most_for_one) return false;
  ++taken[source];
  ++total;
  return true;
}

bool Log::AdmitFailure(const Actor& actor, Timestamp now) {
  const std::scoped_lock lock(mutex_);
  EndMinute(now);
  if (actor.who.empty() ? of_strangers_.Take(actor.address) : of_known_.Take(actor.who))
    return true;
  ++omitted_;
  return false;
}

bool Log::AdmitRoutine(const Event& event, Timestamp now) {
  const auto hour = std::chrono::floor<std::chrono::hours>(now);
  const std::scoped_lock lock(mutex_);
  if (std::exchange(hour_, hour) != hour || routines_.size() == kMostRoutines) routines_.clear();
  return routines_.insert(Formatted("{} {} {}", event.actor.address, event.action, event.actor.who))
      .second;
}

void Log::EndMinute(Timestamp now) {
  const auto minute = std::chrono::floor<std::chrono::minutes>(now);
  if (std::exchange(minute_, minute) == minute) return;
  ReportOmitted();
  for (Allowance* allowance : {&of_strangers_, &of_known_}) {
    allowance->taken.clear();
    allowance->total = 0;
  }
}

void Log::ReportOmitted() {
  if (omitted_ == 0) return;
  Append(failures_,
         {.action = "others, past the rate limit",
          .details = {{"count", std::to_string(std::exchange(omitted_, 0))}}},
         std::unexpected(Error{ErrorCode::kUnauthorized}), Stamp());
}

Result<std::vector<std::string>> Log::Last(std::size_t count) {
  {
    const std::scoped_lock lock(mutex_);
    ReportOmitted();
  }
  ASSIGN_OR_RETURN(std::vector<std::string> lines, failures_.Last(count));
  ASSIGN_OR_RETURN(std::vector<std::string> done, actions_.Last(count));
  std::ranges::move(done, std::back_inserter(lines));
  std::ranges::stable_sort(
      lines, {}, [](std::string_view line) { return line.substr(0, kThroughTime.size()); });
  if (lines.size() > count) lines.erase(lines.begin(), lines.end() - count);
  return lines;
}

}  // namespace parallax::audit
