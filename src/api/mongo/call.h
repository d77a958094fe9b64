#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "api/mongo/cursors.h"
#include "api/mongo/fields.h"
#include "api/mongo/mongo_api.h"
#include "api/mongo/scram.h"
#include "api/mongo/wire.h"
#include "base/thread_pool.h"
#include "document/bson_builder.h"
#include "jobs/scheduler.h"
#include "lang/mongo/errors.h"
#include "mongo/writer.h"

namespace parallax::api::mongo {

using lang::mongo::Code;
using lang::mongo::Refuse;
using lang::mongo::Unsupported;
using parallax::mongo::Collection;
using parallax::mongo::CollectionPointer;

// What every connection shares. The threads come last, so that they end first.
struct Services : MongoApi::Parts {
  explicit Services(Parts parts);
  ~Services();

  store::Store& store() const { return collections.store(); }

  const std::chrono::steady_clock::time_point started = std::chrono::steady_clock::now();
  const Scram scram;
  parallax::mongo::Writer writer;
  Cursors cursors;
  std::atomic<std::int32_t> connections_made = 0;
  std::stop_source stopping;
  jobs::Scheduler waiters;  // A thread for each command that may wait for long, and timers.
  ThreadPool readers;
  ThreadPool writers;
};

// The state of one connection.
struct Client {
  // Nothing before a login, or once its key has been regenerated.
  std::optional<KeyRole> role() const {
    return key != nullptr && !key->is_revoked() ? std::optional(key->role) : std::nullopt;
  }

  std::int32_t id = 0;
  const Key* key = nullptr;
  std::optional<Challenge> challenge;  // While a login waits for the client's proof.
  const Key* proven = nullptr;         // While it waits for an empty last step.
  bool skips_empty_step = false;
};

enum class Progress : std::uint8_t {
  kDone,
  kNeedsThread,  // It would block, and has done nothing. It is run again where it may.
  kPending,      // Something else will call Finish.
};
using Handled = Result<Progress>;

struct Command;

// One message, from its arrival until it is answered. Used by one thread at a time.
class Call : public std::enable_shared_from_this<Call> {
 public:
  Call(Services& services, Client& client, std::string_view message,
       std::shared_ptr<net::Caller> caller);

  // For the network thread.
  void Start();
  // Runs the command from its beginning, on a thread that may block.
  void MoveToThread();
  // Sends the reply, or the error in its place.
  void Finish(const Status& status);

  Services& services() const { return services_; }
  Client& client() const { return client_; }
  net::Caller& caller() const { return *caller_; }
  bool may_block() const { return may_block_; }

  bson::Value command() const { return request_.command; }
  std::string_view name() const { return command().begin()->name; }
  std::string_view database() const { return request_.database; }
  // From here on, command() is this one. For `explain`.
  void Unwrap(bson::Value inner) { request_.command = inner; }

  [[nodiscard]] Result<Fields> Expect(Parameters parameters) const {
    return Fields::CheckCommand(command(), parameters);
  }
  // The objects of an array field, or of the sequence that stands in for it.
  [[nodiscard]] Result<std::vector<bson::Value>> Documents(std::string_view field) const;
  bson::Value Now() const;
  // The time, and the command's `let`.
  [[nodiscard]] Result<lang::mongo::Variables> Variables() const;

  // The collection that the command names. Find gives null if there is none, and Require fails.
  [[nodiscard]] Result<std::string_view> CollectionName() const;
  [[nodiscard]] Result<CollectionPointer> FindCollection() const;
  [[nodiscard]] Result<CollectionPointer> RequireCollection() const;
  std::string Namespace(std::string_view collection) const;

  // Fails once the command's time is up, its key is regenerated, or the server is stopping.
  [[nodiscard]] Status KeepWriting() const;
  // The same, and also once the client has gone, or the server's own time limit has passed.
  [[nodiscard]] Status KeepReading();
  std::optional<std::chrono::steady_clock::time_point> deadline;
  std::optional<std::chrono::steady_clock::time_point> reading_since;  // For the server's limit.

  bson::Builder& reply() { return *reply_; }
  std::string error_details;  // More fields for the reply if the command fails, as an object.

 private:
  void Run();
  Handled Dispatch();
  Status Admit();
  Status CheckCommonFields();
  void ResetReply();

  Services& services_;
  Client& client_;
  const std::string_view message_;
  const Envelope envelope_;
  std::shared_ptr<net::Caller> caller_;
  Request request_;
  const Command* known_ = nullptr;  // Once the message is parsed and allowed.
  bool may_block_ = false;
  std::chrono::steady_clock::time_point next_look_at_client_;
  const std::chrono::steady_clock::time_point arrived_ = std::chrono::steady_clock::now();
  std::string output_;
  std::optional<bson::Builder> reply_;
};

[[nodiscard]] Status CheckDatabaseName(std::string_view name);
[[nodiscard]] Result<std::string_view> CheckCollectionName(bson::Value name);

struct Space {
  std::string_view database;
  std::string_view collection;
};
// From a name such as "shop.orders".
[[nodiscard]] Result<Space> SplitNamespace(bson::Value name);

// Adds `code` and `errmsg`, and the fields of `details`, which is an object or empty.
void AddError(bson::Builder& out, const Error& error, std::string_view details);

}  // namespace parallax::api::mongo
