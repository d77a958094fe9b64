#include "flow/linked_service.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "flow/connectors/postgres_connection.h"

namespace parallax::flow {
namespace {

using Settings = std::map<std::string, std::string>;

constexpr auto kServiceTypes = std::to_array<std::pair<std::string_view, LinkedService::Kind>>({
    {"AzureBlobFS", LinkedService::Kind::kFiles},
    {"AzureBlobStorage", LinkedService::Kind::kFiles},
    {"AzureDataExplorer", LinkedService::Kind::kKusto},
    {"AzurePostgreSql", LinkedService::Kind::kPostgres},
    {"CosmosDb", LinkedService::Kind::kCosmos},
    {"CosmosDbMongoDbApi", LinkedService::Kind::kCosmos},
    {"Files", LinkedService::Kind::kFiles},
    {"PostgreSql", LinkedService::Kind::kPostgres},
    {"PostgreSqlV2", LinkedService::Kind::kPostgres},
});

// Azure's names for libpq's keywords, in lower case and without spaces.
constexpr auto kPostgresKeywords = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"database", "dbname"},
    {"encryptionmethod", "sslmode"},
    {"host", "host"},
    {"password", "password"},
    {"port", "port"},
    {"pwd", "password"},
    {"rootcertificate", "sslrootcert"},
    {"server", "host"},
    {"sslmode", "sslmode"},
    {"uid", "user"},
    {"user", "user"},
    {"userid", "user"},
    {"username", "user"},
});
constexpr auto kPostgresTuning = std::to_array<std::string_view>(
    {"authenticationtype", "commandtimeout", "connectionstring", "connectiontimeout", "pooling",
     "timeout", "trustservercertificate"});
// In the order of Azure's numbers for them.
constexpr auto kSslModes = std::to_array<std::string_view>(
    {"disable", "allow", "prefer", "require", "verify-ca", "verify-full"});

// A string, a number or a SecureString.
Result<std::string> PlainValue(const document::Value& value) {
  if (value["type"].string() == "AzureKeyVaultSecret")
    return Fail(ErrorCode::kUnsupported,
                "'{}' is in a key vault, which is not supported: give the value", value.key());
  const document::Value& plain = value.is(document::Type::kObject) ? value["value"] : value;
  return std::string(plain.is(document::Type::kString) ? plain.string() : plain.json());
}

// `Key=value;...`, where a value may be in quotes. Keys come in lower case and without spaces.
Settings ParseSettings(std::string_view text) {
  Settings settings;
  for (std::size_t mark = 0; (mark = text.find('=')) != std::string_view::npos;) {
    std::string key = AsciiLower(text.substr(0, mark));
    std::erase_if(key, [](char c) { return c == ' ' || c == ';'; });
    text = TrimWhitespace(text.substr(mark + 1));
    std::string& value = settings[key] = "";
    if (text.starts_with('"') || text.starts_with('\'')) {
      const std::string doubled(2, text[0]);
      for (text.remove_prefix(1);
           !text.empty() && (text[0] != doubled[0] || text.starts_with(doubled));) {
        value += text[0];
        text.remove_prefix(text.starts_with(doubled) ? 2 : 1);
      }
    } else {
      value = TrimWhitespace(text.substr(0, text.find(';')));
    }
    text.remove_prefix(std::min(text.find(';'), text.size()));
  }
  return settings;
}

std::string SslModeOf(std::string_view setting, std::string_view value) {
  const std::optional<std::size_t> number = ParseNumber<std::size_t>(value);
  if (setting == "encryptionmethod")
    return number == 0 ? "disable" : number == 6 ? "prefer" : "require";
  if (number && *number < kSslModes.size()) return std::string(kSslModes[*number]);
  std::string mode = AsciiLower(value);
  return mode.starts_with("verify") && !mode.contains('-')
             ? mode.insert(std::string_view("verify").size(), "-")
             : mode;
}

Result<Settings> ReadPostgres(const document::Value& properties, const std::string& text) {
  const bool is_libpq = text.starts_with("postgres://") || text.starts_with("postgresql://") ||
                        (!text.contains(';') && text.contains("host="));
  ASSIGN_OR_RETURN(Settings connection, is_libpq ? PostgresConnection::Parse(text) : Settings());
  Settings given = is_libpq ? Settings() : ParseSettings(text);
  for (const document::Value& property : properties) {
    if (property.key() == "encryptedCredential") continue;
    ASSIGN_OR_RETURN(given[AsciiLower(property.key())], PlainValue(property));
  }
  for (const auto& [setting, value] : given) {
    const auto known =
        std::ranges::find(kPostgresKeywords, setting, [](const auto& pair) { return pair.first; });
    if (known != kPostgresKeywords.end()) {
      connection[std::string(known->second)] =
          known->second == "sslmode" ? SslModeOf(setting, value) : value;
    } else if (setting == "validateservercertificate") {
      if (value == "1") connection["sslmode"] = "verify-full";
    } else if (!std::ranges::contains(kPostgresTuning, setting)) {
      // A password with a semicolon in it would show here, were a setting of the string named.
      const bool is_property = std::ranges::contains(
          properties, setting, [](const auto& each) { return AsciiLower(each.key()); });
      return Fail(
          ErrorCode::kUnsupported,
          "{} is not supported; it takes server, port, database, username, password and sslMode",
          is_property ? "'" + Abbreviate(setting) + "'" : "a setting of the connection string");
    }
  }
  if (connection["host"].empty()) return Fail(ErrorCode::kInvalidArgument, "it names no server");
  return connection;
}

Result<external::DataSource> ReadLocation(const document::Value& properties,
                                          const std::string& text) {
  external::DataSource source;
  for (const std::string_view name : {"location", "url", "serviceEndpoint", "sasUri"}) {
    if (!source.location.empty()) break;
    ASSIGN_OR_RETURN(source.location, PlainValue(properties[name]));
  }
  if (const std::string account = ParseSettings(text)["accountname"];
      source.location.empty() && !account.empty())
    source.location = Formatted("https://{}.blob.core.windows.net", account);
  if (source.location.empty()) return Fail(ErrorCode::kInvalidArgument, "it names no location");
  ASSIGN_OR_RETURN(source.secret,
                   PlainValue(properties[properties["sasToken"].exists() ? "sasToken" : "secret"]));
  // A location may be shown, so a token must not stay in it.
  if (const std::size_t mark = source.location.find('?');
      source.location.contains("://") && mark != std::string::npos) {
    if (source.secret.empty()) source.secret = source.location.substr(mark + 1);
    source.location.resize(mark);
  }
  return source;
}

}  // namespace

Result<LinkedService> LinkedService::Read(const document::Value& properties) {
  const std::string_view type = properties["type"].string();
  const auto known =
      std::ranges::find(kServiceTypes, type, [](const auto& pair) { return pair.first; });
  if (known == kServiceTypes.end())
    return Fail(ErrorCode::kUnsupported, "the type {} is not supported", Abbreviate(type));
  const document::Value& given = properties["typeProperties"];
  RETURN_IF_ERROR(CheckIsLiteral(given));
  LinkedService service{known->second};
  const Result<std::string> text = PlainValue(given["connectionString"]);
  if (service.kind == Kind::kPostgres) {
    RETURN_IF_ERROR(Result<std::string>(text));
    ASSIGN_OR_RETURN(service.connection, ReadPostgres(given, *text));
  } else if (service.kind == Kind::kFiles) {
    ASSIGN_OR_RETURN(service.location, ReadLocation(given, text.value_or("")));
  } else {
    service.database = given["database"].exists() ? std::string(given["database"].string())
                                                  : ParseSettings(text.value_or(""))["database"];
  }
  return service;
}

Status CheckIsLiteral(const document::Value& value) {
  if (value["type"].string() == "Expression" || value.string().contains("@{linkedService()") ||
      value.string().starts_with("@dataset()")) {
    return Fail(ErrorCode::kUnsupported,
                "'{}' is an expression of a pipeline, which is not supported: give the value",
                Abbreviate(value.key()));
  }
  for (const document::Value& inner : value) RETURN_IF_ERROR(CheckIsLiteral(inner));
  return {};
}

}  // namespace parallax::flow
