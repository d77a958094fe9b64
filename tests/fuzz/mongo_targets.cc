// MongoDB's messages as bytes, and its commands as Extended JSON, which is easier to mutate.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <future>
#include <memory>
#include <string>
#include <utility>

#include <bson/bson.h>

#include "api/mongo/wire.h"
#include "base/crypto.h"
#include "base/encoding.h"
#include "base/text.h"
#include "document/bson.h"
#include "document/bson_builder.h"
#include "fuzz.h"
#include "server.h"

namespace parallax::fuzz {
namespace {

// What comes before the one document of a command, or of its reply. The length is left as zero.
constexpr std::string_view kMessageStart("\0\0\0\0\0\0\0\0\0\0\0\0\xDD\7\0\0\0\0\0\0\0", 21);

class WaitingCaller final : public net::Caller {
 public:
  bool is_encrypted() const override { return false; }
  const std::string& address() const override { return address_; }
  void Trust(const std::stop_token&) override {}
  const Status& admission() const override { return admission_; }
  bool IsGone() override { return hang_up.stop_requested(); }
  void Answer(std::string bytes) override { reply_ = std::move(bytes); }

  // Only now is the message no longer in use, whether or not it was answered.
  ~WaitingCaller() override { answer.set_value(std::move(reply_)); }

  std::stop_source hang_up;
  std::promise<std::string> answer;

 private:
  const std::string address_ = "127.0.0.1";
  const Status admission_;
  std::string reply_;
};

class MongoClient {
 public:
  static MongoClient& Get() {
    static MongoClient client;
    return client;
  }

  // Puts the collections back if the message may have changed them.
  void Fuzz(std::string message) {
    const bson::Value reply = Send(std::move(message));
    if (reply["ok"].truthy() && !reply["cursor"].exists() && !reply["values"].exists()) SetUp();
  }

  // Empty if `json` is malformed.
  static std::string MessageOf(std::string_view json) {
    bson_t command;
    if (json.empty() || !bson_init_from_json(&command, json.data(), json.size(), nullptr))
      return "";
    std::string message(kMessageStart);
    message.append(reinterpret_cast<const char*>(bson_get_data(&command)), command.len);
    bson_destroy(&command);
    return message;
  }

 private:
  MongoClient() {
    LogIn();
    SetUp();
  }

  // The reply's document, valid until the next call. Missing if there is none.
  bson::Value Send(std::string message) {
    if (message.size() < api::mongo::kMessageHeaderBytes) return {};
    const auto length = static_cast<std::uint32_t>(message.size());
    std::memcpy(message.data(), &length, sizeof length);
    auto caller = std::make_shared<WaitingCaller>();
    auto answer = caller->answer.get_future();
    const std::stop_source hang_up = caller->hang_up;
    handler_(message, std::move(caller));
    reply_ = AwaitBriefly(std::move(answer), hang_up);
    if (reply_.empty()) return {};

    const std::size_t start = api::mongo::Envelope::Of(message).BeginReply().size();
    const bson::Value reply =
        test::Must(bson::Validate(std::string_view(reply_).substr(start), 1000));
    constexpr int kInternalError = 1;
    Require(reply["code"].integer() != kInternalError, reply["errmsg"].string());
    return reply;
  }

  void SetUp() {
    static const std::string commands = Contents("commands");
    constexpr int kUnauthorized = 13;
    for (const std::string_view command : Split(commands, '\n')) {
      if (Send(MessageOf(command))["code"].integer() != kUnauthorized) continue;
      LogIn();
      Send(MessageOf(command));
    }
  }

  std::string LoginStep(std::string_view command, std::string_view payload) {
    std::string message(kMessageStart);
    bson::Builder builder(message);
    builder.Int32(command, 1).String("mechanism", "SCRAM-SHA-256").Binary("payload", payload);
    builder.BeginObject("options").Boolean("skipEmptyExchange", true).End();
    builder.String("$db", "admin").Finish();
    const bson::Value reply = Send(message);
    Require(reply["ok"].truthy(), reply["errmsg"].string());
    return std::string(reply["payload"].binary());
  }

  void LogIn() {
    const std::string first = "n=parallax,r=nonce";
    const std::string challenge = LoginStep("saslStart", "n,," + first);
    const auto parts = Split(challenge, ',');
    const std::string salted =
        Pbkdf2("SHA256", Server::Get().key(), *DecodeBase64(parts[1].substr(2)),
               *ParseNumber<int>(parts[2].substr(2)));
    const std::string last = Formatted("c=biws,{}", parts[0]);
    std::string proof = HmacSha256(salted, "Client Key");
    const std::string signature =
        HmacSha256(Sha256(proof), Formatted("{},{},{}", first, challenge, last));
    std::ranges::transform(proof, signature, proof.begin(), std::bit_xor<char>());
    LoginStep("saslContinue", Formatted("{},p={}", last, EncodeBase64(proof)));
  }

  net::MessageServer::Handler handler_ = Server::Get().apis().mongo.Greet();
  std::string reply_;
};

}  // namespace

void FuzzMongoMessage(std::string_view input) { MongoClient::Get().Fuzz(std::string(input)); }

void FuzzMongoCommand(std::string_view input) {
  MongoClient::Get().Fuzz(MongoClient::MessageOf(input));
}

}  // namespace parallax::fuzz
