#include <unistd.h>

#include "cli/commands.h"
#include "cli/shell.h"
#include "cli/sql_session.h"

namespace parallax::cli {
namespace {

template <typename Session>
Status Query(const QueryArguments& arguments, Status (*run_text)(Session&, const std::string&)) {
  ASSIGN_OR_RETURN(const ResultFormat format, ParseResultFormat(arguments.format));
  ASSIGN_OR_RETURN(ApiClient client, ApiClient::Connect());
  Session session(std::move(client), arguments.database, format);
  for (const std::string& file : arguments.files) RETURN_IF_ERROR(session.RunFile(file));
  if (!arguments.files.empty()) return {};
  if (!arguments.query && isatty(STDIN_FILENO) != 0) return RunShell(session);
  if (!arguments.query || arguments.query == "-") return session.RunFile("-");
  return run_text(session, *arguments.query);
}

}  // namespace

Status Sql(const QueryArguments& arguments) {
  return Query<SqlSession>(arguments, [](SqlSession& session, const std::string& text) {
    return ForEachBatchInText(text, [&](const SqlBatch& batch) { return session.Run(batch, ""); });
  });
}

Status Kql(const QueryArguments& arguments) {
  return Query<KqlSession>(arguments, [](KqlSession& session, const std::string& text) {
    return session.Run({text}, "");
  });
}

}  // namespace parallax::cli
