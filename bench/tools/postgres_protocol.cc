// PostgreSQL's extended query protocol, with statements prepared once per connection.

#include <algorithm>
#include <initializer_list>

#include "base/encoding.h"
#include "tools/protocol.h"

namespace parallax::bench {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kLengthBytes = 4;
constexpr std::uint32_t kProtocolVersion = 3 << 16;
constexpr std::string_view kUpsert =
    "INSERT INTO telemetry VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET doc = excluded.doc";
constexpr std::string_view kRead = "SELECT doc FROM telemetry WHERE id = $1";

// Only the first message of a connection has an empty `type`.
void AppendMessage(std::string& out, std::string_view type, std::string_view payload) {
  out += type;
  AppendBigEndian(out, static_cast<std::uint32_t>(kLengthBytes + payload.size()));
  out += payload;
}

void AppendPrepare(std::string& out, std::string_view name, std::string_view sql) {
  std::string payload(name);
  payload.append(1, '\0').append(sql).append(1, '\0');
  AppendBigEndian(payload, std::uint16_t{0});  // The server infers the parameters' types.
  AppendMessage(out, "P", payload);
}

// Bind, Execute and Sync: one transaction in one round trip.
std::string Execute(std::string_view statement, std::initializer_list<std::string_view> values) {
  std::string bind(1, '\0');  // The unnamed portal.
  bind.append(statement).append(1, '\0');
  AppendBigEndian(bind, std::uint16_t{0});  // Parameters are text.
  AppendBigEndian(bind, static_cast<std::uint16_t>(values.size()));
  for (const std::string_view value : values) {
    AppendBigEndian(bind, static_cast<std::uint32_t>(value.size()));
    bind += value;
  }
  AppendBigEndian(bind, std::uint16_t{0});  // So are results.

  std::string request;
  AppendMessage(request, "B", bind);
  AppendMessage(request, "E", "\0\0\0\0\0"sv);  // The unnamed portal, with no row limit.
  AppendMessage(request, "S", "");
  return request;
}

class PostgresProtocol final : public Protocol {
 public:
  std::vector<std::string> Greetings() override {
    std::string login;
    AppendBigEndian(login, kProtocolVersion);
    login += "user\0bench\0database\0bench\0\0"sv;
    std::vector<std::string> greetings(2);
    AppendMessage(greetings[0], "", login);
    AppendPrepare(greetings[1], "upsert", kUpsert);
    AppendPrepare(greetings[1], "read", kRead);
    AppendMessage(greetings[1], "S", "");
    return greetings;
  }

  Result<std::string> Upsert(std::string_view id, std::string_view json) override {
    return Execute("upsert", {id, json});
  }

  Result<std::string> Read(std::string_view id) override { return Execute("read", {id}); }

  Result<bool> CheckReply(std::string_view received, Operation operation,
                          std::string_view id) override {
    bool done = operation == Operation::kGreeting;
    while (received.size() > kLengthBytes) {
      const char type = received[0];
      const std::size_t size = 1 + LoadBigEndian<std::uint32_t>(received.substr(1));
      if (received.size() < size) break;
      const std::string_view payload = received.substr(0, size).substr(1 + kLengthBytes);
      received.remove_prefix(size);

      if (type == 'E') {
        std::string fields(payload);
        std::ranges::replace(fields, '\0', ' ');
        return Fail(ErrorCode::kInternal, "{}", fields);
      }
      if (type == 'C' && operation == Operation::kUpsert) done = payload == "INSERT 0 1\0"sv;
      if (type == 'D' && operation == Operation::kRead) done = payload.contains(id);
      if (type == 'Z') {
        if (!done) return Fail(ErrorCode::kNotFound, "the statement touched no row");
        return true;
      }
    }
    return false;
  }
};

}  // namespace

std::unique_ptr<Protocol> MakePostgresProtocol() { return std::make_unique<PostgresProtocol>(); }

}  // namespace parallax::bench
