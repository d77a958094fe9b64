// The handshake, logins and logical sessions.
#include <set>
#include <utility>

#include "api/mongo/commands.h"
#include "base/crypto.h"
#include "base/limits.h"
#include "base/text.h"
#include "store/replication.h"

namespace parallax::api::mongo {
namespace {

constexpr std::int32_t kWireVersion = 25;  // MongoDB 8.0.
constexpr std::uint8_t kUuidSubtype = 4;

void AddLoginStep(bson::Builder& out, bool is_done, std::string_view payload) {
  out.Int32("conversationId", 1).Boolean("done", is_done).Binary("payload", payload);
}

Status BeginLogin(Call& call, bson::Value request) {
  Client& client = call.client();
  client.challenge.reset();
  client.proven = nullptr;
  if (const std::string_view mechanism = request["mechanism"].string(); mechanism != kMechanism) {
    return Refuse(Code::kMechanismUnavailable, "the mechanism '{}' is not supported: use {}",
                  Abbreviate(mechanism), kMechanism);
  }
  ASSIGN_OR_RETURN(client.challenge, call.services().scram.Begin(request["payload"].binary()));
  client.skips_empty_step = request["options"]["skipEmptyExchange"].truthy();
  return {};
}

void CompleteLogin(Call& call) {
  call.client().key = std::exchange(call.client().proven, nullptr);
  call.caller().Trust(call.client().key->revoked);
}

// A session has no state but its cursors, which are those of the caller's own key.
Result<Cursors::Choice> CursorsOfSessions(const Call& call) {
  const bson::Field list = *call.command().begin();
  RETURN_IF_ERROR(CheckField(call.name(), list, Takes::kArray));
  std::set<std::string_view> sessions;
  for (const bson::Field& session : list.value) sessions.insert(session.value["id"].binary());
  sessions.erase("");
  return [sessions = std::move(sessions), role = call.client().role()](const Cursor& cursor) {
    return cursor.owner == role && sessions.contains(cursor.session);
  };
}

}  // namespace

// With no `topologyVersion`, drivers poll. With no `setName`, they neither retry writes nor look
// for other members, whose addresses a proxy or a container would make wrong.
Handled Hello(Call& call) {
  const bson::Value command = call.command();
  bson::Builder& reply = call.reply();
  const bool is_region = call.services().store().replication().is_read_only();
  if (command["helloOk"].truthy()) reply.Boolean("helloOk", true);
  reply.Boolean(call.name() == "hello" ? "isWritablePrimary" : "ismaster", !is_region)
      .Integer("maxBsonObjectSize", limits::kBsonBytes)
      .Integer("maxMessageSizeBytes", kMostMessageBytes)
      .Integer("maxWriteBatchSize", kMostStatements)
      .Add("localTime", call.Now())
      .Integer("logicalSessionTimeoutMinutes", kSessionTimeout.count())
      .Int32("connectionId", call.client().id)
      .Int32("minWireVersion", 0)
      .Int32("maxWireVersion", kWireVersion)
      .Boolean("readOnly", is_region);
  if (command["saslSupportedMechs"].exists())
    reply.BeginArray("saslSupportedMechs").String("", kMechanism).End();
  const bson::Value login = command["speculativeAuthenticate"];
  if (login.exists() && BeginLogin(call, login)) {
    AddLoginStep(reply.BeginObject("speculativeAuthenticate"), false,
                 call.client().challenge->message);
    reply.End();
  }
  return {};
}

Handled Ping(Call& /*call*/) { return {}; }

Handled BuildInfo(Call& call) {
  bson::Builder& reply = call.reply().String("version", kMongoVersion).BeginArray("versionArray");
  for (const std::int32_t part : {8, 0, 0, 0}) reply.Int32("", part);
  reply.End().String("parallaxVersion", call.services().version).String("gitVersion", "");
  reply.BeginArray("modules").End().Int32("bits", 64).Boolean("debug", false);
  reply.Integer("maxBsonObjectSize", limits::kBsonBytes);
  return {};
}

Handled SaslStart(Call& call) {
  RETURN_IF_ERROR(BeginLogin(call, call.command()));
  AddLoginStep(call.reply(), false, call.client().challenge->message);
  return {};
}

Handled SaslContinue(Call& call) {
  Client& client = call.client();
  if (client.proven != nullptr) {
    CompleteLogin(call);
    AddLoginStep(call.reply(), true, "");
    return {};
  }
  const std::optional<Challenge> challenge = std::exchange(client.challenge, std::nullopt);
  if (!challenge) return Refuse(Code::kProtocolError, "No SASL session state found");
  ASSIGN_OR_RETURN(const Admission admission,
                   call.services().scram.Finish(*challenge, call.command()["payload"].binary()));
  client.proven = admission.key;
  if (client.skips_empty_step) CompleteLogin(call);
  AddLoginStep(call.reply(), client.skips_empty_step, admission.message);
  return {};
}

Handled Logout(Call& call) {
  call.client() = {.id = call.client().id};
  return {};
}

Handled ConnectionStatus(Call& call) {
  const std::optional<KeyRole> role = call.client().role();
  bson::Builder& reply = call.reply().BeginObject("authInfo").BeginArray("authenticatedUsers");
  if (role) reply.BeginObject().String("user", kUser).String("db", "admin").End();
  reply.End().BeginArray("authenticatedUserRoles");
  if (role) {
    reply.BeginObject().String("role", role == KeyRole::kAccount ? "root" : "readAnyDatabase");
    reply.String("db", "admin").End();
  }
  reply.End().End();
  return {};
}

Handled WhatsMyUri(Call& call) {
  call.reply().String("you", call.caller().address());
  return {};
}

Handled StartSession(Call& call) {
  call.reply().BeginObject("id").Binary("id", RandomBytes(16), kUuidSubtype).End();
  call.reply().Integer("timeoutMinutes", kSessionTimeout.count());
  return {};
}

Handled RefreshSessions(Call& call) {
  ASSIGN_OR_RETURN(const Cursors::Choice is_chosen, CursorsOfSessions(call));
  call.services().cursors.Refresh(is_chosen);
  return {};
}

Handled EndSessions(Call& call) {
  ASSIGN_OR_RETURN(const Cursors::Choice is_chosen, CursorsOfSessions(call));
  if (call.client().role()) call.services().cursors.KillAll(is_chosen);
  return {};
}

}  // namespace parallax::api::mongo
