#include <unistd.h>

#include "cli/commands.h"
#include "cli/sql_session.h"
#include "cli/sql_shell.h"

namespace parallax::cli {

Status Sql(const SqlArguments& arguments) {
  ASSIGN_OR_RETURN(const ResultFormat format, ParseResultFormat(arguments.format));
  ASSIGN_OR_RETURN(ApiClient client, ApiClient::Connect());
  SqlSession session(std::move(client), arguments.database, format);
  for (const std::string& file : arguments.files) RETURN_IF_ERROR(session.RunFile(file));
  if (!arguments.files.empty()) return {};
  if (!arguments.query && isatty(STDIN_FILENO) != 0) return RunShell(session);
  if (!arguments.query || arguments.query == "-") return session.RunFile("-");
  return ForEachBatchInText(*arguments.query,
                            [&](const SqlBatch& batch) { return session.Run(batch, ""); });
}

}  // namespace parallax::cli
