#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/limits.h"
#include "base/result.h"
#include "document/bson.h"

// The messages of MongoDB's wire protocol: OP_MSG, and the OP_QUERY that drivers greet with.
namespace parallax::api::mongo {

inline constexpr std::size_t kMessageHeaderBytes = 16;
inline constexpr std::size_t kMostMessageBytes = 48'000'000;
inline constexpr std::size_t kMostBytesBeforeLogin = 64 * limits::kKibibyte;
inline constexpr std::size_t kMostStatements = 100'000;

// Documents that travel beside a command, in place of one of its arrays.
struct DocumentSequence {
  std::string_view name;
  std::vector<bson::Value> documents;
};

// How to answer a message. It can be told even of one that is malformed.
struct Envelope {
  enum class Kind : std::uint8_t { kMessage, kLegacyQuery, kUnknown };

  // Requires at least the header.
  static Envelope Of(std::string_view message);

  // The start of a reply, to which one document is then appended.
  std::string BeginReply() const;
  static void EndReply(std::string& reply);

  Kind kind = Kind::kUnknown;
  std::int32_t request_id = 0;
  bool wants_reply = true;
};

// It points into its message, all of whose BSON has been validated.
struct Request {
  // Requires a message of a known kind, as long as its header says.
  [[nodiscard]] static Result<Request> Parse(std::string_view message);

  bson::Value command;
  std::string_view database;
  std::vector<DocumentSequence> sequences;
};

}  // namespace parallax::api::mongo
