#pragma once

#include <cstddef>
#include <cstdint>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/memory.h"
#include "base/result.h"
#include "net/stream.h"

namespace parallax::api::tds {

enum class MessageType : std::uint8_t {
  kBatch = 1,
  kOldLogin = 2,
  kCall = 3,
  kResponse = 4,
  kAttention = 6,
  kBulkLoad = 7,
  kTransaction = 14,
  kLogin = 16,
  kPreLogin = 18,
};

struct Message {
  MessageType type = MessageType::kBatch;
  std::string body;
  memory::Claim claim{memory::Use::kTransfer, "the request"};
  Status room;                // If that failed, it has no body.
  bool is_too_large = false;  // Likewise.
  bool is_withdrawn = false;  // The client gave up while sending it.
  bool resets_session = false;
  bool keeps_transaction = false;  // Through that reset.
};

// Joins packets into messages, and splits messages into packets. After a failure, the connection
// must be closed.
class Channel {
 public:
  static constexpr std::size_t kDefaultPacketBytes = 4096;

  explicit Channel(net::Stream& stream) : stream_(stream) {}

  void set_packet_bytes(std::size_t bytes) { packet_bytes_ = bytes; }
  void set_session_id(std::uint16_t id) { session_id_ = id; }

  // A message of more than `most_bytes` is read to its end, but not kept. Unless the stream has
  // a deadline already, a message that has begun must keep up the pace of net/pace.h.
  [[nodiscard]] Result<Message> Receive(std::size_t most_bytes);

  // Sends as many whole packets as the start of `body` fills, and removes that part of it. After a
  // stop, those that the client has no room for go with the next message.
  [[nodiscard]] Status SendPart(std::string& body, const std::stop_token& stop);
  // Sends a message, or the rest of one.
  [[nodiscard]] Status Send(std::string_view body, MessageType type = MessageType::kResponse);

 private:
  // Gives what is left: never nothing, unless `body` is, and never more than one packet holds.
  Result<std::string_view> WriteAllButLast(std::string_view body, MessageType type,
                                           const std::stop_token& stop = {});
  void WritePacket(std::string_view body, MessageType type, bool is_last);

  net::Stream& stream_;
  std::size_t packet_bytes_ = kDefaultPacketBytes;
  std::uint16_t session_id_ = 0;
  std::uint8_t packets_sent_ = 0;  // Of this message. It wraps around.
  std::string packet_;
};

}  // namespace parallax::api::tds
