#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace parallax::bench {

enum class Operation : std::uint8_t { kGreeting, kUpsert, kRead, kQuery };

// One system's wire format, for a client with one request in flight per connection. Every system
// keeps the documents in `telemetry`, in the database `bench`. Not thread-safe.
class Protocol {
 public:
  virtual ~Protocol() = default;

  // The name under which a document holds its id.
  virtual std::string_view id_property() const { return "id"; }

  // Requests that a new connection sends first, each after the reply to the one before.
  virtual std::vector<std::string> Greetings() { return {}; }

  // An upsert is answered once it is durable.
  [[nodiscard]] virtual Result<std::string> Upsert(std::string_view id, std::string_view json) = 0;
  [[nodiscard]] virtual Result<std::string> Read(std::string_view id) = 0;
  // `json` is the request in the system's own form.
  [[nodiscard]] virtual Result<std::string> Query(std::string_view /*json*/) {
    return Fail(ErrorCode::kUnsupported, "this protocol runs no queries");
  }

  // False until `received` is a whole reply. Fails unless the reply says that an upsert wrote one
  // document, or holds the document `id` that a read asked for, or that a query succeeded.
  [[nodiscard]] virtual Result<bool> CheckReply(std::string_view received, Operation operation,
                                                std::string_view id) = 0;
};

[[nodiscard]] Result<std::unique_ptr<Protocol>> MakeCosmosProtocol(std::uint16_t port,
                                                                   std::string_view base64_key);
std::unique_ptr<Protocol> MakePostgresProtocol();
std::unique_ptr<Protocol> MakeMongoProtocol();

}  // namespace parallax::bench
