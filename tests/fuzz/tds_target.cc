// An input that starts with a PRELOGIN packet is all that a client sends. Any other is one message,
// sent after a good login: its type, and then its body.

#include <array>
#include <cstdint>
#include <future>
#include <string>
#include <utility>

#include <sys/socket.h>

#include "api/tds/channel.h"
#include "base/descriptor.h"
#include "base/encoding.h"
#include "fuzz.h"
#include "server.h"

namespace parallax::fuzz {
namespace {

class PairedPeer final : public net::Peer {
 public:
  // Nothing reads the replies, so the connection ends if they fill the socket.
  PairedPeer(int socket, std::stop_token hang_up)
      : stream_(socket, Identity(), std::chrono::milliseconds(1)), hang_up_(std::move(hang_up)) {}

  net::Stream& stream() override { return stream_; }
  const std::string& address() const override { return address_; }
  std::stop_token Watch() override { return hang_up_; }
  void EndWatch() override {}
  void Disconnect() override {}

 private:
  static net::TlsIdentity Identity() {
    const cli::CertificateFiles& files = Server::Get().apis().storage.tls;
    static const auto identity =
        test::Must(net::TlsIdentity::Load(files.certificate, files.private_key));
    return identity;
  }

  net::Stream stream_;
  const std::stop_token hang_up_;
  const std::string address_ = "127.0.0.1";
};

std::string AfterLogin(std::string_view message) {
  static const std::string login = Contents("login");
  std::string bytes = login + message[0] + '\1';
  AppendBigEndian(bytes, static_cast<std::uint16_t>(message.size() + 7));
  return bytes.append(4, '\0').append(message.substr(1));
}

}  // namespace

void FuzzTds(std::string_view input) {
  api::tds::TdsApi& tds = Server::Get().apis().tds;
  const bool is_whole = input[0] == std::to_underlying(api::tds::MessageType::kPreLogin);
  const std::string bytes = is_whole ? std::string(input) : AfterLogin(input);

  std::array<int, 2> ends{};
  Require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) == 0, "socketpair");
  const Descriptor client(ends[0]);
  const Descriptor server(ends[1]);
  Require(std::cmp_equal(send(ends[0], bytes.data(), bytes.size(), 0), bytes.size()), "send");
  shutdown(ends[0], SHUT_WR);

  const std::stop_source hang_up;
  PairedPeer peer(ends[1], hang_up.get_token());
  AwaitBriefly(std::async(std::launch::async, [&] { tds.Serve(peer); }), hang_up);
}

}  // namespace parallax::fuzz
