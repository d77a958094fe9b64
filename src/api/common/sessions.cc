#include "api/common/sessions.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/file_system.h"
#include "base/format.h"
#include "base/log.h"
#include "base/text.h"

namespace parallax::api {
namespace {

constexpr std::size_t kTokenBytes = 32;

std::string DigestOfSession(const Key& key, std::string_view token) {
  return EncodeHex(HmacSha256(key.bytes, std::string("session\n").append(token)));
}

}  // namespace

// A line is the expiry in milliseconds, the role and the digest.
Sessions::Sessions(std::filesystem::path file) : file_(std::move(file)) {
  const std::string text = FileSystem::Local().ReadWhole(file_).value_or("");
  for (const std::string_view line : Split(text, '\n')) {
    const std::vector<std::string_view> fields = Split(line, ' ');
    if (fields.size() != 3) continue;
    const std::chrono::milliseconds expiry(ParseNumber<std::int64_t>(fields[0]).value_or(0));
    sessions_.push_back({Timestamp(expiry),
                         fields[1] == "account" ? KeyRole::kAccount : KeyRole::kReadOnly,
                         std::string(fields[2])});
  }
}

std::string Sessions::Start(const Key& key, Timestamp now) {
  std::string token = EncodeHex(RandomBytes(kTokenBytes));
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(sessions_, [&](const Session& session) { return session.expiry <= now; });
    if (std::cmp_greater_equal(std::ranges::count(sessions_, key.role, &Session::role), kMost))
      sessions_.erase(std::ranges::find(sessions_, key.role, &Session::role));
    sessions_.push_back({now + kLifetime, key.role, DigestOfSession(key, token)});
  }
  // A full disk must not lock the operator out.
  if (const Status saved = Save(); !saved)
    log::Warning("a session of Studio will not outlast a restart: " + saved.error().message);
  return token;
}

Status Sessions::End(const Key& key, std::string_view token) {
  const std::string digest = DigestOfSession(key, token);
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(sessions_, [&](const Session& session) { return session.digest == digest; });
  }
  // Rather than bring this one back, a restart then ends them all.
  return Save().or_else([&](const Error&) { return FileSystem::Local().Remove(file_); });
}

bool Sessions::Has(const Key& key, std::string_view token, Timestamp now) const {
  if (token.size() != 2 * kTokenBytes) return false;
  const std::string digest = DigestOfSession(key, token);
  const std::scoped_lock lock(mutex_);
  const auto session = std::ranges::find(sessions_, digest, &Session::digest);
  return session != sessions_.end() && now < session->expiry;
}

Status Sessions::Save() {
  const std::scoped_lock saving(saving_);
  std::string text;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [expiry, role, digest] : sessions_) {
      text += Formatted("{} {} {}\n", expiry.time_since_epoch().count(),
                        role == KeyRole::kAccount ? "account" : "read-only", digest);
    }
  }
  return FileSystem::Local().WriteAtomically(file_, text);
}

}  // namespace parallax::api
