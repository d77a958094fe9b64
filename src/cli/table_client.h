#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"
#include "cli/api_client.h"
#include "document/parser.h"

namespace parallax::cli {

// DB/CONTAINER, as part of a route.
[[nodiscard]] Result<std::string> ContainerPath(std::string_view target);

// Calls the routes of one table. Not thread-safe.
class TableClient {
 public:
  // `target` is DB/CONTAINER.
  [[nodiscard]] static Result<TableClient> Connect(std::string_view target);

  // The reply is valid until the next call.
  [[nodiscard]] Result<const document::Value*> Send(std::string_view method, std::string_view route,
                                                    std::string_view body = {});

 private:
  TableClient(ApiClient api, std::string path) : api_(std::move(api)), path_(std::move(path)) {}

  ApiClient api_;
  std::string path_;
  document::Parser parser_;
};

// Prints a reply's properties, one to a line.
void PrintProperties(const document::Value& reply);

}  // namespace parallax::cli
