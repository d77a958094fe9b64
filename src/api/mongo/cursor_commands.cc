#include <algorithm>
#include <limits>
#include <utility>

#include "api/mongo/commands.h"
#include "base/text.h"
#include "feed/sleep.h"

namespace parallax::api::mongo {
namespace {

using std::chrono::steady_clock;

constexpr std::int64_t kUsualFirstBatch = 101;
constexpr std::chrono::milliseconds kUsualAwaitTime(1000);
constexpr std::chrono::milliseconds kLongestPauseOfStream(32);

std::string_view SessionOf(const Call& call) { return call.command()["lsid"]["id"].binary(); }

// Reads with the cursor's own time limit, and takes what that used from it.
Result<std::int64_t> FillWithin(Call& call, Cursor& cursor, std::int64_t count) {
  if (cursor.time_left) call.deadline = steady_clock::now() + *cursor.time_left;
  if (cursor.reader != nullptr) {
    cursor.reader->set_watchdog([&]() -> Status {
      if (cursor.is_killed) return Refuse(Code::kCursorKilled, "the cursor was killed");
      return call.KeepReading();
    });
  }
  Result<std::int64_t> given = cursor.Fill(call.reply(), count);
  if (cursor.time_left) cursor.time_left = *call.deadline - steady_clock::now();
  return given;
}

void EndBatch(bson::Builder& reply, const Cursor& cursor) {
  reply.End();
  if (cursor.changes != nullptr)
    reply.Add("postBatchResumeToken", bson::Value::Object(cursor.ResumeToken()));
  reply.String("ns", cursor.space);
}

// It looks up at least once a second, so that its caller can tell if it should give up.
void AwaitCommit(Services& services, store::Sequence after, steady_clock::time_point until) {
  std::stop_source over;
  const std::stop_callback on_shutdown(services.stopping.get_token(), [&] { over.request_stop(); });
  services.waiters.RunAt(std::min(until, steady_clock::now() + kUsualAwaitTime),
                         [over]() mutable { over.request_stop(); });
  services.store().WaitForCommitAfter(after, over.get_token());
}

// Any commit wakes every stream, so one that keeps finding nothing of its own looks less often.
Status AwaitChanges(Call& call, Cursor& cursor, std::int64_t count) {
  const auto until =
      std::exchange(call.deadline, std::nullopt).value_or(steady_clock::now() + kUsualAwaitTime);
  for (std::chrono::milliseconds pause(0);;
       pause = std::min(2 * pause + std::chrono::milliseconds(1), kLongestPauseOfStream)) {
    ASSIGN_OR_RETURN(const std::int64_t given, FillWithin(call, cursor, count));
    if (given > 0 || cursor.has_ended || steady_clock::now() >= until) return {};
    const auto next_look = std::min(until, steady_clock::now() + pause);
    AwaitCommit(call.services(), cursor.changes->seen(), until);
    feed::SleepUntil(next_look, call.services().stopping.get_token());
    call.reading_since.reset();  // Waiting is not reading.
    RETURN_IF_ERROR(cursor.reader->KeepGoing());
  }
}

void SendNextBatch(Call& call, std::int64_t id, Cursor& cursor, std::int64_t count) {
  call.reply().BeginObject("cursor").BeginArray("nextBatch");
  const Status filled = cursor.changes != nullptr
                            ? AwaitChanges(call, cursor, count)
                            : FillWithin(call, cursor, count).transform([](std::int64_t) {});
  EndBatch(call.reply(), cursor);
  const bool stays_open = filled && !cursor.has_ended;
  call.reply().Int64("id", stays_open ? id : 0).End();
  call.services().cursors.Return(id, stays_open);
  call.Finish(filled);
}

Status CheckBorrower(const Call& call, std::string_view space, const Cursor& cursor) {
  if (cursor.owner != call.client().role())
    return Refuse(Code::kUnauthorized, "the cursor was opened with another key");
  if (cursor.space != space) {
    return Refuse(Code::kUnauthorized,
                  "Requested getMore on namespace '{}', but cursor belongs to a different "
                  "namespace {}",
                  Abbreviate(space), cursor.space);
  }
  if (cursor.session == SessionOf(call)) return {};
  return Refuse(Code::kUnauthorized, "the cursor was opened in another session");
}

}  // namespace

Handled SendCursor(Call& call, CursorPointer cursor, std::int64_t count, bool is_single_batch) {
  cursor->session = SessionOf(call);
  cursor->owner = call.client().key->role;
  if (call.deadline && cursor->changes == nullptr)
    cursor->time_left = *call.deadline - steady_clock::now();
  call.reply().BeginObject("cursor").BeginArray("firstBatch");
  RETURN_IF_ERROR(FillWithin(call, *cursor, count < 0 ? kUsualFirstBatch : count));
  EndBatch(call.reply(), *cursor);
  std::int64_t id = 0;
  if (!cursor->has_ended && !is_single_batch) {
    ASSIGN_OR_RETURN(id, call.services().cursors.Register(std::move(cursor)));
  }
  call.reply().Int64("id", id).End();
  return {};
}

Handled SendList(Call& call, std::string space, std::vector<std::string> documents) {
  ASSIGN_OR_RETURN(const std::int64_t count, FirstBatchSize(call));
  auto cursor = std::make_shared<Cursor>();
  cursor->space = std::move(space);
  cursor->left = std::ssize(documents);
  cursor->documents = lang::mongo::StreamOf(std::move(documents));
  const std::int64_t all = cursor->left;
  return SendCursor(call, std::move(cursor), count < 0 ? all : count);
}

Result<std::int64_t> FirstBatchSize(const Call& call) {
  const bson::Value options = call.command()["cursor"];
  if (options.is_nullish()) return -1;
  ASSIGN_OR_RETURN(const Fields fields,
                   Fields::Check(options, "cursor", {{"batchSize", Takes::kCount}}));
  return fields.Integer("batchSize", -1);
}

Handled GetMore(Call& call) {
  ASSIGN_OR_RETURN(const Fields fields, call.Expect({{"collection", Takes::kString, kRequired},
                                                     {"batchSize", Takes::kCount}}));
  const bson::Value given = call.command().begin()->value;
  if (!given.is_integer()) return Refuse(Code::kTypeMismatch, "getMore takes a cursor id: a long");
  const std::int64_t id = given.integer();
  const std::string space = call.Namespace(fields["collection"].string());
  std::int64_t count = fields.Integer("batchSize");
  if (count == 0) count = std::numeric_limits<std::int64_t>::max();

  Services& services = call.services();
  ASSIGN_OR_RETURN(CursorPointer cursor, services.cursors.Borrow(id, [&](const Cursor& found) {
    return CheckBorrower(call, space, found);
  }));
  const bool may_wait = cursor->changes != nullptr;
  auto task = [self = call.shared_from_this(), id, cursor = std::move(cursor), count] {
    SendNextBatch(*self, id, *cursor, count);
  };
  may_wait ? services.waiters.Run(std::move(task)) : services.readers.Submit(std::move(task));
  return Progress::kPending;
}

Handled KillCursors(Call& call) {
  ASSIGN_OR_RETURN(const Fields fields, call.Expect({{"cursors", Takes::kArray, kRequired}}));
  const auto may_kill = [role = call.client().role()](const Cursor& cursor) {
    return role == KeyRole::kAccount || cursor.owner == role;
  };
  std::vector<bson::Value> not_found;
  bson::Builder& reply = call.reply().BeginArray("cursorsKilled");
  for (const auto& [position, id] : fields["cursors"]) {
    if (call.services().cursors.Kill(id.integer(), may_kill)) {
      reply.Push(id);
    } else {
      not_found.push_back(id);
    }
  }
  reply.End().BeginArray("cursorsNotFound");
  for (const bson::Value id : not_found) reply.Push(id);
  reply.End().BeginArray("cursorsAlive").End().BeginArray("cursorsUnknown").End();
  return {};
}

}  // namespace parallax::api::mongo
