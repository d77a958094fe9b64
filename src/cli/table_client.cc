#include "cli/table_client.h"

#include <print>
#include <vector>

#include "base/encoding.h"
#include "base/format.h"
#include "base/text.h"
#include "cli/result_printer.h"

namespace parallax::cli {

using document::Value;

Result<std::string> ContainerPath(std::string_view target) {
  const std::vector<std::string_view> names = Split(target, '/');
  if (names.size() != 2 || names[0].empty() || names[1].empty()) {
    return Fail(ErrorCode::kInvalidArgument, "name the container as DB/CONTAINER");
  }
  return Formatted("{}/{}", EncodePercent(names[0]), EncodePercent(names[1]));
}

Result<TableClient> TableClient::Connect(std::string_view target) {
  ASSIGN_OR_RETURN(const std::string path, ContainerPath(target));
  ASSIGN_OR_RETURN(ApiClient api, ApiClient::Connect());
  return TableClient(std::move(api), "/api/lake/" + path);
}

Result<const Value*> TableClient::Send(std::string_view method, std::string_view route,
                                       std::string_view body) {
  Result<std::string> reply = api_.Send(method, path_ + std::string(route), body);
  if (!reply) reply.error().message = EscapeControls(reply.error().message);
  return reply.and_then([this](const std::string& text) { return parser_.ParseObject(text); });
}

void PrintProperties(const Value& reply) {
  for (const Value& value : reply) {
    const bool is_text = value.is(document::Type::kString);
    std::println("{:<20}{}", value.key(), EscapeControls(is_text ? value.string() : value.json()));
  }
}

}  // namespace parallax::cli
