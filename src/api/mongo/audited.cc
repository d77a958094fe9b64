#include "api/mongo/audited.h"

#include <string>
#include <utility>

#include "base/format.h"
#include "base/text.h"

namespace parallax::api::mongo {
namespace {

audit::Actor ActorOf(const Call& call) {
  const std::string& address = call.caller().address();  // With its port.
  return {call.client().key != nullptr ? std::string(call.client().key->title) : "",
          address.substr(0, address.rfind(':')), "MongoDB"};
}

// Writes of documents are all quick to start.
bool IsAdministrative(const Call& call, const Command& command) {
  if (command.handler != CustomAction)
    return command.access == Access::kWrite && command.pace >= Pace::kSlow;
  return !EqualsIgnoreAsciiCase(call.command().begin()->value.string().substr(0, 3), "get");
}

audit::Event EventOf(const Call& call, const Command& command) {
  const bson::Value request = call.command();
  const std::string_view first = request.begin()->value.string();
  audit::Event event{ActorOf(call), std::string(command.name), std::string(call.database())};
  std::string_view collection = first;
  if (command.handler == CustomAction) {
    event.details.emplace_back("action", first);
    collection = request["collection"].string();
  }
  if (command.handler == ShardCollection) {
    event.target = first;
  } else if (!collection.empty()) {
    event.target = call.Namespace(collection);
  }
  std::string indexes(request["index"].string());
  for (const bson::Field& index : request["indexes"])
    indexes.append(indexes.empty() ? "" : ", ").append(index.value["name"].string());
  if (!indexes.empty()) event.details.emplace_back("indexes", std::move(indexes));
  return event;
}

}  // namespace

void AuditCommand(const Call& call, const Command& command, const Status& outcome) {
  const auto failed_with = [&](Code code) {
    return !outcome && lang::mongo::CodeOf(outcome.error()) == code;
  };
  const bool is_stranger = call.client().key == nullptr;
  if (failed_with(Code::kAuthenticationFailed) ||
      (is_stranger && failed_with(Code::kUnauthorized))) {
    return call.services().audit.Record(audit::SignIn(ActorOf(call).address, "MongoDB"),
                                        Status(std::unexpect, ErrorCode::kUnauthorized));
  }
  if (is_stranger || !IsAdministrative(call, command)) return;
  const bool is_refused = call.client().key->role != KeyRole::kAccount;
  call.services().audit.Record(EventOf(call, command),
                               is_refused ? Status(std::unexpect, ErrorCode::kForbidden) : outcome);
}

void AuditAnyCreation(const Call& call, std::string_view database, std::string_view collection) {
  if (call.services().collections.Find(database, collection).value_or(nullptr) == nullptr) return;
  call.services().audit.Record({ActorOf(call),
                                "create",
                                Formatted("{}.{}", database, collection),
                                {{"by", std::string(call.name())}}},
                               Status());
}

}  // namespace parallax::api::mongo
