#include "api/tds/channel.h"

#include <chrono>
#include <utility>

#include "api/tds/bytes.h"
#include "base/encoding.h"
#include "base/format.h"
#include "base/limits.h"
#include "net/pace.h"

namespace parallax::api::tds {
namespace {

constexpr std::size_t kHeaderBytes = 8;
constexpr std::size_t kMostPacketBytes = 32 * limits::kKibibyte;
constexpr std::size_t kMostQueuedBytes = 256 * limits::kKibibyte;

enum PacketStatus : std::uint8_t {
  kEndOfMessage = 0x01,
  kIgnore = 0x02,
  kReset = 0x08,
  kResetButKeepTransaction = 0x10,
};

}  // namespace

Result<Message> Channel::Receive(std::size_t most_bytes) {
  Message message;
  const auto outer_deadline = stream_.read_deadline();
  net::Stream::Deadline began;
  std::size_t received = 0;
  for (bool is_first = true;; is_first = false) {
    std::string header;
    RETURN_IF_ERROR(stream_.Read(kHeaderBytes, header));
    if (is_first) began = std::chrono::steady_clock::now();
    stream_.set_read_deadline(outer_deadline.value_or(began + net::TimeToSend(received)));
    const auto type = static_cast<MessageType>(header[0]);
    const std::uint8_t status = header[1];
    const std::size_t length = LoadBigEndian<std::uint16_t>(std::string_view(header).substr(2));
    if (length < kHeaderBytes || length > kMostPacketBytes)
      return Malformed(Formatted("a packet has {} bytes", length));
    if (is_first) {
      message.type = type;
      message.resets_session = (status & (kReset | kResetButKeepTransaction)) != 0;
      message.keeps_transaction = (status & kResetButKeepTransaction) != 0;
    } else if (type != message.type) {
      return Malformed("the packets of one message differ in type");
    }
    RETURN_IF_ERROR(stream_.Read(length - kHeaderBytes, message.body));
    received += length - kHeaderBytes;
    message.is_too_large = received > most_bytes;
    // It doubles as it grows.
    if (message.room && !message.is_too_large) message.room = message.claim.Resize(2 * received);
    if (message.is_too_large || !message.room) {
      std::string().swap(message.body);
      message.claim.Insist(0);
    }
    message.is_withdrawn = (status & kIgnore) != 0;
    if ((status & kEndOfMessage) == 0) continue;
    stream_.set_read_deadline(outer_deadline);
    return message;
  }
}

Status Channel::SendPart(std::string& body, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const std::string_view rest,
                   WriteAllButLast(body, MessageType::kResponse, stop));
  body.erase(0, body.size() - rest.size());
  return stream_.Flush(stop);
}

Status Channel::Send(std::string_view body, MessageType type) {
  ASSIGN_OR_RETURN(const std::string_view rest, WriteAllButLast(body, type));
  WritePacket(rest, type, true);
  packets_sent_ = 0;
  return stream_.Flush();
}

Result<std::string_view> Channel::WriteAllButLast(std::string_view body, MessageType type,
                                                  const std::stop_token& stop) {
  const std::size_t room = packet_bytes_ - kHeaderBytes;
  for (std::size_t queued = 0; body.size() > room; body.remove_prefix(room)) {
    WritePacket(body.substr(0, room), type, false);
    queued += room;
    if (queued < kMostQueuedBytes) continue;
    RETURN_IF_ERROR(stream_.Flush(stop));
    queued = 0;
  }
  return body;
}

// In one write, since some clients cannot take a TLS record that is larger than a packet.
void Channel::WritePacket(std::string_view body, MessageType type, bool is_last) {
  packet_ = {static_cast<char>(type), static_cast<char>(is_last ? kEndOfMessage : 0)};
  AppendBigEndian(packet_, static_cast<std::uint16_t>(kHeaderBytes + body.size()));
  AppendBigEndian(packet_, session_id_);
  Put<std::uint16_t>(packet_, ++packets_sent_);
  stream_.Write(packet_.append(body));
}

}  // namespace parallax::api::tds
