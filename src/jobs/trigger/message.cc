#include "jobs/trigger/message.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/format.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "jobs/fields.h"
#include "lang/nosql/date_time.h"
#include "store/item.h"

namespace parallax::jobs::trigger {
namespace {

using document::JsonWriter;
using document::Value;

constexpr auto kFormats = std::to_array<std::string_view>({"json", "azureFunctions"});
constexpr auto kOwnHeaders = std::to_array<std::string_view>(
    {"connection", "content-length", "content-type", "expect", "transfer-encoding", "webhook-id",
     "webhook-signature", "webhook-timestamp"});

Result<std::string> SigningKey(std::string_view secret) {
  constexpr std::string_view kPrefix = "whsec_";
  if (!secret.starts_with(kPrefix)) return std::string(secret);
  std::optional<std::string> key = DecodeBase64(secret.substr(kPrefix.size()));
  if (key && !key->empty()) return *std::move(key);
  return Fail(ErrorCode::kInvalidArgument, "'secret' must have base64 after {}", kPrefix);
}

Result<std::string> HeaderLine(const Value& header) {
  const std::string_view name = header.key();
  const auto fits_name = [](unsigned char c) { return std::isalnum(c) || c == '-' || c == '_'; };
  const auto fits_value = [](char c) { return c >= ' ' && c <= '~'; };
  if (name.empty() || !std::ranges::all_of(name, fits_name))
    return Fail(ErrorCode::kInvalidArgument, "a header's name must be letters, digits, - and _");
  if (std::ranges::contains(kOwnHeaders, AsciiLower(name)))
    return Fail(ErrorCode::kInvalidArgument, "the trigger sets the header {} itself", name);
  if (TrimWhitespace(header.string()).empty() || !std::ranges::all_of(header.string(), fits_value))
    return Fail(ErrorCode::kInvalidArgument, "the header {} must be printable ASCII text", name);
  return Formatted("{}: {}", name, header.string());
}

}  // namespace

Result<MessageFormat> MessageFormat::Of(const Definition& definition) {
  const Value& json = definition.json;
  MessageFormat format;
  format.id_ = definition.id;
  format.name_ = definition.name;
  format.database_ = json["database"].string();
  format.container_ = json["container"].string();

  ASSIGN_OR_RETURN(const std::string_view form, ChoiceField(json, "format", kFormats));
  if (form != "json") {
    ASSIGN_OR_RETURN(format.binding_, TextField(json, "binding", "documents"));
    ASSIGN_OR_RETURN(format.function_, TextField(json, "function", definition.name));
  } else if (json["binding"].exists() || json["function"].exists()) {
    return Fail(ErrorCode::kInvalidArgument,
                "'binding' or 'function' is only for the format azureFunctions");
  } else if (!json["secret"].exists()) {
    return Fail(ErrorCode::kInvalidArgument, "'secret' is missing: batches are signed with it");
  }
  ASSIGN_OR_RETURN(format.signing_key_, TextField(json, "secret", "").and_then(SigningKey));

  const Value& headers = json["headers"];
  if (headers.exists() && !headers.is(document::Type::kObject))
    return Fail(ErrorCode::kInvalidArgument, "'headers' must be a JSON object");
  format.headers_ = {"Content-Type: application/json"};
  for (const Value& header : headers) {
    ASSIGN_OR_RETURN(format.headers_.emplace_back(), HeaderLine(header));
  }
  return format;
}

Message MessageFormat::Compose(std::span<const Event> events, Timestamp now) const {
  Message message{headers_};
  JsonWriter json(message.body);
  const bool is_plain = binding_.empty();
  if (is_plain) {
    json.BeginObject().Key("trigger").String(name_).Key("database").String(database_);
    json.Key("container").String(container_).Key("changes");
  }
  json.BeginArray();
  for (const Event& event : events) json.Json(event.change.body);
  json.EndArray();
  if (is_plain) {
    json.EndObject();
  } else {
    message.body = ForFunctionsHandler(message.body, now);
  }
  if (signing_key_.empty()) return message;

  // Receivers may drop a repeated id, so only the very same changes have the same one.
  std::string sequences;
  for (const Event& event : events) AppendLittleEndian(sequences, event.change.stamp.sequence);
  const std::string id = Formatted("{}-{}", id_, EncodeHex(Sha256(sequences).substr(0, 16)));
  const std::int64_t seconds = store::EpochSeconds(now);
  const std::string signature =
      HmacSha256(signing_key_, Formatted("{}.{}.{}", id, seconds, message.body));
  message.headers.push_back("webhook-id: " + id);
  message.headers.push_back(Formatted("webhook-timestamp: {}", seconds));
  message.headers.push_back("webhook-signature: v1," + EncodeBase64(signature));
  return message;
}

std::string MessageFormat::ForFunctionsHandler(std::string_view changes, Timestamp now) const {
  // The Functions host makes a JSON string of the array twice over, and handlers undo both.
  std::string quoted;
  JsonWriter(quoted).String(changes);
  std::string body;
  JsonWriter json(body);
  json.BeginObject().Key("Data").BeginObject().Key(binding_).String(quoted).EndObject();
  json.Key("Metadata").BeginObject().Key("sys").BeginObject().Key("MethodName").String(function_);
  json.Key("UtcNow").String(lang::nosql::FormatInstant(now)).Key("RandGuid").String(RandomUuid());
  json.EndObject().EndObject().EndObject();
  return body;
}

}  // namespace parallax::jobs::trigger
