#include "api/mongo/wire.h"

#include <algorithm>
#include <cstring>

#include <boost/crc.hpp>

#include "base/encoding.h"
#include "base/text.h"
#include "lang/mongo/errors.h"

namespace parallax::api::mongo {
namespace {

using lang::mongo::Code;
using lang::mongo::Refuse;

constexpr std::int32_t kOpReply = 1;
constexpr std::int32_t kOpQuery = 2004;
constexpr std::int32_t kOpMsg = 2013;

constexpr std::uint32_t kHasChecksum = 1;
constexpr std::uint32_t kMoreToCome = 2;
constexpr std::uint32_t kFlagsToUnderstand = 0xFFFF;

constexpr std::size_t kMostCommandDepth = 200;
constexpr std::size_t kMostSequences = 2;

std::unexpected<Error> Malformed(std::string_view fault) {
  return Refuse(Code::kProtocolError, "the message is malformed: {}", fault);
}

Result<std::string_view> Take(std::string_view& rest, std::size_t bytes) {
  if (bytes > rest.size()) return Malformed("a part runs past its end");
  const std::string_view taken = rest.substr(0, bytes);
  rest.remove_prefix(bytes);
  return taken;
}

// A part that begins with its own length.
Result<std::string_view> TakeSized(std::string_view& rest) {
  constexpr std::size_t kLeast = sizeof(std::uint32_t);
  return Take(rest, rest.size() < kLeast ? kLeast : LoadLittleEndian<std::uint32_t>(rest));
}

Result<std::string_view> TakeName(std::string_view& rest) {
  ASSIGN_OR_RETURN(const std::string_view name, Take(rest, rest.find('\0')));
  rest.remove_prefix(1);
  return name;
}

Result<bson::Value> TakeDocument(std::string_view& rest) {
  ASSIGN_OR_RETURN(const std::string_view bytes, TakeSized(rest));
  const Result<bson::Value> document = bson::Validate(bytes, kMostCommandDepth);
  if (document) return document;
  const bool is_deep = document.error().code == ErrorCode::kTooLarge;
  return Refuse(is_deep ? Code::kOverflow : Code::kInvalidBSON, "{}", document.error().message);
}

Result<DocumentSequence> TakeSequence(std::string_view& rest) {
  ASSIGN_OR_RETURN(std::string_view section, TakeSized(rest));
  RETURN_IF_ERROR(Take(section, sizeof(std::uint32_t)));
  DocumentSequence sequence;
  ASSIGN_OR_RETURN(sequence.name, TakeName(section));
  while (!section.empty()) {
    if (sequence.documents.size() == kMostStatements) {
      return Refuse(Code::kInvalidLength, "Write batch sizes must be between 1 and {}",
                    kMostStatements);
    }
    ASSIGN_OR_RETURN(sequence.documents.emplace_back(), TakeDocument(section));
  }
  return sequence;
}

// Gives the sections.
Result<std::string_view> CheckFlags(std::string_view message) {
  std::string_view rest = message.substr(kMessageHeaderBytes);
  ASSIGN_OR_RETURN(const std::string_view bits, Take(rest, sizeof(std::uint32_t)));
  const auto flags = LoadLittleEndian<std::uint32_t>(bits);
  if ((flags & kFlagsToUnderstand & ~(kHasChecksum | kMoreToCome)) != 0)
    return Malformed("it has an unknown flag");
  if ((flags & kHasChecksum) == 0) return rest;

  ASSIGN_OR_RETURN(const std::string_view sections,
                   Take(rest, rest.size() - sizeof(std::uint32_t)));
  boost::crc_optimal<32, 0x1EDC6F41, ~0U, ~0U, true, true> crc32c;
  crc32c.process_block(message.data(), rest.data());
  if (crc32c.checksum() != LoadLittleEndian<std::uint32_t>(rest))
    return Malformed("its checksum is wrong");
  return sections;
}

Result<Request> ParseMessage(std::string_view message) {
  ASSIGN_OR_RETURN(std::string_view rest, CheckFlags(message));
  Request request;
  while (!rest.empty()) {
    const char kind = rest.front();
    rest.remove_prefix(1);
    if (kind == 0 && !request.command.exists()) {
      ASSIGN_OR_RETURN(request.command, TakeDocument(rest));
    } else if (kind == 1 && request.sequences.size() < kMostSequences) {
      ASSIGN_OR_RETURN(request.sequences.emplace_back(), TakeSequence(rest));
    } else {
      return Malformed("it has a section of an unknown kind, or too many of one");
    }
  }
  if (!request.command.exists()) return Malformed("it has no command");
  if (request.sequences.size() > 1 && request.sequences[0].name == request.sequences[1].name)
    return Refuse(Code{40431}, "two document sequences have one name");
  const bson::Value database = request.command["$db"];
  if (!database.is_string()) return Refuse(Code{40571}, "OP_MSG requests require a $db argument");
  request.database = database.string();
  return request;
}

Result<Request> ParseLegacyQuery(std::string_view message) {
  std::string_view rest = message.substr(kMessageHeaderBytes);
  RETURN_IF_ERROR(Take(rest, 4));  // Flags.
  ASSIGN_OR_RETURN(const std::string_view target, TakeName(rest));
  RETURN_IF_ERROR(Take(rest, 8));  // How many to skip and to return.
  ASSIGN_OR_RETURN(bson::Value command, TakeDocument(rest));
  if (command["$query"].is_object()) command = command["$query"];
  const std::string name = AsciiLower(command.begin()->name);
  if (!target.ends_with(".$cmd") || (name != "hello" && name != "ismaster")) {
    return Refuse(Code::kUnsupportedOpQueryCommand,
                  "Unsupported OP_QUERY command: {}. The client driver may require an upgrade",
                  Abbreviate(name));
  }
  return Request{command, "admin"};
}

}  // namespace

Envelope Envelope::Of(std::string_view message) {
  Envelope envelope{.request_id = LoadLittleEndian<std::int32_t>(message.substr(4))};
  const auto operation = LoadLittleEndian<std::int32_t>(message.substr(12));
  if (operation == kOpQuery) envelope.kind = Kind::kLegacyQuery;
  if (operation == kOpMsg) {
    envelope.kind = Kind::kMessage;
    envelope.wants_reply =
        message.size() == kMessageHeaderBytes || (message[kMessageHeaderBytes] & kMoreToCome) == 0;
  }
  return envelope;
}

std::string Envelope::BeginReply() const {
  std::string reply;
  reply.reserve(limits::kKibibyte);
  const bool is_legacy = kind == Kind::kLegacyQuery;
  // The length, the reply's own id, what it answers, the operation and the flags.
  for (const std::int32_t field : {0, request_id, request_id, is_legacy ? kOpReply : kOpMsg, 0})
    AppendLittleEndian(reply, field);
  if (is_legacy) {
    // No cursor, in two halves; no offset; and one document.
    for (const std::int32_t field : {0, 0, 0, 1}) AppendLittleEndian(reply, field);
  } else {
    reply += '\0';  // A section that is one document.
  }
  return reply;
}

void Envelope::EndReply(std::string& reply) {
  const auto length = static_cast<std::uint32_t>(reply.size());
  std::memcpy(reply.data(), &length, sizeof length);
}

Result<Request> Request::Parse(std::string_view message) {
  return Envelope::Of(message).kind == Envelope::Kind::kMessage ? ParseMessage(message)
                                                                : ParseLegacyQuery(message);
}

}  // namespace parallax::api::mongo
