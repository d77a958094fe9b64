#include <fstream>

#include <gtest/gtest.h>

#include "base/format.h"
#include "net/address.h"
#include "net/certificate.h"
#include "net/http_client.h"
#include "net/http_server.h"
#include "net/request_parser.h"
#include "support/check.h"
#include "support/random_json.h"

namespace parallax::net {
namespace {

using test::Must;

// What the parser makes of `text` when it arrives in pieces of this size.
std::string Outcome(std::string_view text, std::size_t piece_size) {
  RequestParser parser;
  std::string unused;
  for (std::size_t at = 0; at < text.size() && !parser.is_done(); at += piece_size) {
    unused += text.substr(at, piece_size);
    const Result<std::size_t> used = parser.Consume(unused);
    if (!used) return "unfinished";
    unused.erase(0, *used);
  }
  if (!parser.is_done()) return "unfinished";
  const Request& request = parser.request();
  return Formatted("{}|{}|{}|{}|{}", request.method, request.path,
                   request.QueryParameter("b").value_or(""), request.Header("x-name"),
                   request.body);
}

TEST(RequestParser, GivesTheSameOutcomeHoweverTheBytesArrive) {
  const std::array<std::string, 2> requests = {
      "POST /p?a=1&b=%2F HTTP/1.1\r\nX-Name: Value\r\nContent-Length: 5\r\n\r\nhello",
      "POST /p?b=%2F HTTP/1.1\r\nx-name: Value\r\nTransfer-Encoding: chunked\r\n\r\n"
      "2\r\nhe\r\n3\r\nllo\r\n0\r\n\r\n"};
  for (const std::string& request : requests)
    EXPECT_EQ(Outcome(request, 1), "POST|/p|/|Value|hello");
  test::Dice dice(1);
  for (int round = 0; round < 30'000; ++round) {
    const std::string text = test::Mutate(dice, dice.Pick(requests));
    ASSERT_EQ(Outcome(text, 1 + dice.Below(9)), Outcome(text, text.size())) << text;
  }
}

TEST(RequestParser, RefusesEndlessHeaders) {
  RequestParser parser;
  const auto used = parser.Consume("GET / HTTP/1.1\r\nName: " + std::string(100'000, 'x'));
  EXPECT_EQ(used.error().code, ErrorCode::kTooLarge);
}

TEST(Response, AHeaderValueCannotStartAnotherHeader) {
  EXPECT_EQ(Response().AddHeader("a", "b\r\nc").header_lines(), "a: b%0D%0Ac\r\n");
}

TEST(Address, OnlyThisMachineIsLoopback) {
  for (const char* host : {"localhost", "127.0.0.1", "127.8.9.10", "::1"})
    EXPECT_TRUE(IsLoopback(host));
  for (const char* host : {"0.0.0.0", "::", "192.0.2.1", "127.example", ""})
    EXPECT_FALSE(IsLoopback(host));
}

TEST(HttpServer, CanInsistOnTls) {
  const test::TemporaryFolder folder;
  const std::array<std::string, 1> hosts = {"127.0.0.1"};
  const CertificatePem pem = Must(MakeCertificate(hosts));
  EXPECT_TRUE(IsCertificateFit(pem.certificate, hosts));
  EXPECT_FALSE(IsCertificateFit(pem.certificate, std::array<std::string, 1>{"localhost"}));
  const std::string file = folder.path() / "both.pem";
  std::ofstream(file) << pem.certificate << pem.private_key;

  const auto server = Must(HttpServer::Listen({.certificate_file = file,
                                               .private_key_file = file,
                                               .allow_plain_http = false,
                                               .refuse = [](std::string_view, const Error& error) {
                                                 return Response(401, error.message);
                                               }}));
  server->Start(
      [](const Request& request, Reply reply) { reply(Response(200, std::string(request.body))); });
  const auto send = [&](std::string_view scheme, const std::string& trusted) {
    const std::string endpoint = Formatted("{}://127.0.0.1:{}", scheme, server->port());
    return Must(HttpClient::Make({endpoint, "token", trusted}))->Send("POST", "/", "echo");
  };
  EXPECT_EQ(Must(send("https", file)).body, "echo");
  EXPECT_EQ(Must(send("http", "")).body, "this server takes only HTTPS");
  EXPECT_FALSE(send("https", "")) << "the client trusted an unknown certificate";
}

}  // namespace
}  // namespace parallax::net
