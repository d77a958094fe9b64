#include <print>
#include <string>

#include "cli/api_client.h"
#include "cli/commands.h"
#include "document/parser.h"
#include "import/uploader.h"

namespace parallax::cli {

Status PrintStudioLink() {
  ASSIGN_OR_RETURN(ApiClient client, ApiClient::Connect());
  ASSIGN_OR_RETURN(const std::string reply, client.Post("/api/studio/links", "{}"));
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* parsed, parser.ParseObject(reply));
  std::println("{}", import::Printable((*parsed)["link"].string()));
  return {};
}

}  // namespace parallax::cli
