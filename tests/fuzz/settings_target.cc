// Short text that users write: each parser of it gets every input.

#include <string>
#include <tuple>

#include "base/encoding.h"
#include "base/format.h"
#include "base/unicode.h"
#include "cli/sql_script.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "document/path.h"
#include "flow/linked_service.h"
#include "fuzz.h"
#include "index/policy.h"
#include "jobs/link/settings.h"
#include "lang/tsql/secrets.h"
#include "store/resource_id.h"
#include "support/check.h"

namespace parallax::fuzz {
namespace {

void CheckEncodings(std::string_view input) {
  Require(DecodeBase64(EncodeBase64(input)) == input, "base64");
  Require(DecodePercent(EncodePercent(input)) == input, "percent");
  Require(DecodeHex(EncodeHex(input)) == input, "hex");
  std::ignore = std::tuple(DecodeBase64(input), DecodePercent(input), DecodeHex(input));
  Require(document::IsValidUtf8(DecodeUtf16(input).value_or("")), "from UTF-16");
  std::string utf16;
  AppendUtf16(utf16, input);
  Require(DecodeUtf16(utf16) == input || !document::IsValidUtf8(input), "to UTF-16");
}

void CheckConnectionString(std::string_view text) {
  std::string quoted;
  document::JsonWriter(quoted).String(text);
  document::Parser parser;
  const std::string link = Formatted(R"({{"connectionString":{}}})", quoted);
  std::ignore = jobs::link::Settings::Of({.json = *test::Must(parser.Parse(link))});
  for (const char* type : {"CosmosDb", "CosmosDbMongoDbApi", "PostgreSql", "AzureBlobStorage"}) {
    const std::string service = Formatted(R"({{"type":"{}","typeProperties":{}}})", type, link);
    std::ignore = flow::LinkedService::Read(*test::Must(parser.Parse(service)));
  }
}

}  // namespace

void FuzzSettings(std::string_view input) {
  CheckEncodings(input);
  std::ignore = store::ResourceId::Parse(input);
  if (!document::IsValidUtf8(input)) return;
  CheckConnectionString(input);
  std::ignore = document::ParsePath(input);
  Require(document::IsValidUtf8(lang::tsql::HideSecrets(input) + lang::tsql::HideKeys(input)),
          "hiding a secret split a character");
  std::ignore = cli::ForEachBatchInText(input, [](const cli::SqlBatch&) { return Status(); });

  document::Parser parser;
  if (const auto json = parser.Parse(input)) {
    std::ignore = flow::LinkedService::Read(**json);
    if (!(*json)->is(document::Type::kObject) || !index::Policy::Of(**json)) return;
    std::string spelt_out;
    document::JsonWriter writer(spelt_out);
    index::WriteWithDefaults(**json, writer);
    test::Must(index::Policy::Of(*test::Must(parser.Parse(spelt_out))));
  }
}

}  // namespace parallax::fuzz
