#include <array>
#include <fstream>
#include <thread>

#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <sys/socket.h>

#include "base/descriptor.h"
#include "net/certificate.h"
#include "net/http_server.h"
#include "net/message_server.h"
#include "support/check.h"

namespace parallax::net {
namespace {

using namespace std::chrono_literals;
using namespace std::string_view_literals;

constexpr auto kBriefTimeout = 50ms;
constexpr std::size_t kUnreadBytes = std::size_t{32} << 20U;  // More than the system buffers.

class SlowClient : public testing::Test {
 protected:
  SlowClient() {
    const CertificatePem pem = test::Must(MakeCertificate(std::array<std::string, 1>{"localhost"}));
    std::ofstream(pem_file_) << pem.certificate << pem.private_key;
  }

  // Sends `start` and then a byte at a time, and reads nothing. Returns once it has been cut off.
  static void Trickle(const auto& server, std::string_view start) {
    const Descriptor client(socket(AF_INET, SOCK_STREAM, 0));
    const sockaddr_in address{AF_INET, htons(server.port()), {htonl(INADDR_LOOPBACK)}};
    ASSERT_EQ(connect(client.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
              0);
    const auto began = std::chrono::steady_clock::now();
    for (std::string_view next = start;
         send(client.get(), next.data(), next.size(), MSG_NOSIGNAL) >= 0; next = "x") {
      ASSERT_LT(std::chrono::steady_clock::now() - began, 30s) << start;
      std::this_thread::sleep_for(5ms);
    }
  }

  const test::TemporaryFolder folder_;
  const std::string pem_file_ = folder_.path() / "both.pem";
};

TEST_F(SlowClient, OfHttpIsCutOffAtEveryStage) {
  const auto server = test::Must(
      HttpServer::Listen({.certificate_file = pem_file_,
                          .private_key_file = pem_file_,
                          .transfer_timeout = kBriefTimeout,
                          .refuse = [](std::string_view, const Error&) { return Response(400); }}));
  server->Start([](const Request& request, Reply reply) {
    reply(Response(200, std::string(request.path == "/long" ? kUnreadBytes : 0, ' ')));
  });
  for (const std::string_view start : {"\x16\x03\x01\x3f\xff"sv, "GET / HTTP/1.1\r\nName: "sv,
                                       "POST / HTTP/1.1\r\nContent-Length: 100000\r\n\r\n"sv,
                                       "GET / HTTP/1.1\r\n\r\nGET / HTTP/1.1\r\nName: "sv,
                                       "GET /long HTTP/1.1\r\n\r\n"sv, "no request\r\n\r\n"sv}) {
    Trickle(*server, start);
  }
}

TEST_F(SlowClient, OfMessagesIsCutOffEvenWhenTrusted) {
  const auto server = test::Must(MessageServer::Listen({.certificate_file = pem_file_,
                                                        .private_key_file = pem_file_,
                                                        .header_bytes = 5,
                                                        .most_bytes = 100'000,
                                                        .most_untrusted_bytes = 100'000,
                                                        .transfer_timeout = kBriefTimeout}));
  server->Start([] {
    return [](std::string_view message, const std::shared_ptr<Caller>& caller) {
      caller->Trust({});
      caller->Answer(std::string(message.back() == 'L' ? kUnreadBytes : 0, ' '));
    };
  });
  for (const std::string_view start : {"\xff\xff\0\0"sv, "\5\0\0\0S\xff\xff\0\0"sv, "\5\0\0\0L"sv})
    Trickle(*server, start);
}

}  // namespace
}  // namespace parallax::net
