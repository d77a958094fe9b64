#include "api/mongo/cursors.h"

#include <utility>
#include <vector>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/limits.h"
#include "base/memory.h"
#include "lang/mongo/errors.h"

namespace parallax::api::mongo {

Result<std::int64_t> Cursor::Fill(bson::Builder& batch, std::int64_t count) {
  constexpr std::size_t kMostResultBytes = limits::kBsonBytes + 16 * limits::kKibibyte;
  constexpr std::size_t kBytesAfterBatch = limits::kKibibyte;
  memory::Claim claim(memory::Use::kTransfer, "the reply");
  const bool is_first_batch = !std::exchange(has_begun, true);
  std::int64_t given = 0;
  for (; given < count && left != 0; ++given, --left) {
    bson::Value document = std::exchange(held_over, {});
    if (!document.exists()) {
      ASSIGN_OR_RETURN(document, documents->Next());
    }
    if (!document.exists()) {
      has_ended = changes == nullptr;
      break;
    }
    const std::size_t bytes = document.bytes().size();
    if (bytes > kMostResultBytes) {
      return lang::mongo::Refuse(lang::mongo::Code::kBSONObjectTooLarge,
                                 "a result of {} bytes is over the limit of {}", bytes,
                                 limits::kBsonBytes);
    }
    const Status room = claim.Resize(batch.size() + bytes);
    if (given > 0 && (!room || batch.size() + bytes + kBytesAfterBatch > limits::kBsonBytes)) {
      held_over = document;
      return given;
    }
    if (is_first_batch) RETURN_IF_ERROR(Status(room));
    batch.Push(document);
    if (changes != nullptr) last_token = document["_id"].bytes();
  }
  if (left == 0 || (changes != nullptr && changes->has_ended())) has_ended = true;
  return given;
}

// The stream's own token is already past an event that is held over.
std::string Cursor::ResumeToken() const {
  return held_over.exists() ? last_token : changes->ResumeToken();
}

Result<std::int64_t> Cursors::Register(CursorPointer cursor) {
  const std::scoped_lock lock(mutex_);
  const bool is_stream = cursor->changes != nullptr;
  if (is_stream && change_streams_ == kMostChangeStreams)
    return Fail(ErrorCode::kOverloaded, "{} change streams are open already", kMostChangeStreams);
  if (entries_.size() == kMostCursors)
    return Fail(ErrorCode::kOverloaded, "{} cursors are open already", kMostCursors);
  std::int64_t id = 0;
  while (id == 0 || entries_.contains(id))
    id = static_cast<std::int64_t>(LoadLittleEndian<std::uint64_t>(RandomBytes(8)) >> 1);
  entries_.emplace(id, Entry{std::move(cursor), std::chrono::steady_clock::now()});
  change_streams_ += is_stream;
  return id;
}

Result<CursorPointer> Cursors::Borrow(std::int64_t id,
                                      const std::function<Status(const Cursor&)>& check) {
  using lang::mongo::Code;
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(id);
  if (found == entries_.end())
    return lang::mongo::Refuse(Code::kCursorNotFound, "cursor id {} not found", id);
  RETURN_IF_ERROR(check(*found->second.cursor));
  if (std::exchange(found->second.is_borrowed, true))
    return lang::mongo::Refuse(Code::kCursorInUse, "cursor id {} is already in use", id);
  return found->second.cursor;
}

void Cursors::Return(std::int64_t id, bool stays_open) {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(id);
  if (found == entries_.end()) return;
  found->second.is_borrowed = false;
  found->second.last_used = std::chrono::steady_clock::now();
  if (!stays_open) Remove(id);
}

bool Cursors::Kill(std::int64_t id, const Choice& is_chosen) {
  CursorPointer removed;  // Destroyed after the lock is let go, since it may be large.
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(id);
  if (found != entries_.end() && is_chosen(*found->second.cursor)) removed = Remove(id);
  return removed != nullptr;
}

void Cursors::KillAll(const Choice& is_chosen) {
  RemoveIf([&](const Entry& entry) { return is_chosen(*entry.cursor); });
}

void Cursors::Refresh(const Choice& is_chosen) {
  const std::scoped_lock lock(mutex_);
  for (auto& [id, entry] : entries_) {
    if (is_chosen(*entry.cursor)) entry.last_used = std::chrono::steady_clock::now();
  }
}

void Cursors::Expire(Time now) {
  RemoveIf([now](const Entry& entry) {
    const auto allowed = entry.cursor->lasts_as_session ? kSessionTimeout : kCursorTimeout;
    return !entry.is_borrowed && now - entry.last_used > allowed;
  });
}

std::size_t Cursors::size() const {
  const std::scoped_lock lock(mutex_);
  return entries_.size();
}

void Cursors::RemoveIf(const std::function<bool(const Entry&)>& is_chosen) {
  std::vector<CursorPointer> removed;
  const std::scoped_lock lock(mutex_);
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto& [id, entry] = *next++;
    if (is_chosen(entry)) removed.push_back(Remove(id));
  }
}

CursorPointer Cursors::Remove(std::int64_t id) {
  CursorPointer cursor = std::move(entries_.extract(id).mapped().cursor);
  cursor->is_killed = true;
  change_streams_ -= cursor->changes != nullptr;
  return cursor;
}

}  // namespace parallax::api::mongo
