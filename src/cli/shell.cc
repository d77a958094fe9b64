#include "cli/shell.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <print>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "cli/line_editor.h"
#include "cli/server_registry.h"
#include "kusto/script.h"
#include "lang/kql/lexer.h"
#include "lang/tsql/quoting.h"
#include "lang/tsql/secrets.h"

namespace parallax::cli {
namespace {

constexpr std::string_view kHelp =
    R"(Ctrl-C cancels.
  \l          list the databases
  \d          list the tables and views
  \d NAME     list the columns of one
  \f FORMAT   print results as table, json or csv
  \i FILE     run a script
  \t          turn timing off or on
  \q          leave, as Ctrl-D does)";

// For the signal handler.
std::atomic<ClientSession*> running_session = nullptr;

void OnInterrupt(int /*signal*/) {
  const int earlier_error = errno;
  if (ClientSession* session = running_session) session->Interrupt();
  errno = earlier_error;
}

std::string DescribeQuery(std::string_view table) {
  if (table.empty()) {
    return "SELECT TABLE_SCHEMA AS [schema], TABLE_NAME AS name, LOWER(TABLE_TYPE) AS type "
           "FROM INFORMATION_SCHEMA.TABLES ORDER BY 1, 2";
  }
  return Formatted(
      "DECLARE @id int = OBJECT_ID(N{}); "
      "IF @id IS NULL THROW 50000, 'there is no such table or view', 1; "
      "SELECT COLUMN_NAME AS name, DATA_TYPE + CASE "
      "  WHEN CHARACTER_MAXIMUM_LENGTH = -1 THEN '(max)' "
      "  WHEN CHARACTER_MAXIMUM_LENGTH > 0 THEN CONCAT('(', CHARACTER_MAXIMUM_LENGTH, ')') "
      "  WHEN DATA_TYPE IN ('decimal', 'numeric') "
      "    THEN CONCAT('(', NUMERIC_PRECISION, ',', NUMERIC_SCALE, ')') "
      "  ELSE '' END AS type "
      "FROM INFORMATION_SCHEMA.COLUMNS "
      "WHERE TABLE_SCHEMA = OBJECT_SCHEMA_NAME(@id) AND TABLE_NAME = OBJECT_NAME(@id) "
      "ORDER BY ORDINAL_POSITION",
      lang::tsql::QuoteString(table));
}

// What the shell needs to know of a language.
struct Language {
  std::string_view name;
  std::string_view ending;  // What ends a statement, beside a semicolon.
  std::string_view default_prompt;
  std::string_view list_databases;
  std::string (*describe)(std::string_view table);
  std::string (*hide_secrets)(std::string_view text);
};

constexpr Language kSql{"sql",         "GO",
                        "master",      "SELECT name FROM sys.databases ORDER BY name",
                        DescribeQuery, lang::tsql::HideSecrets};

constexpr Language kKql{"kql",
                        "a blank line",
                        "kql",
                        ".show databases | project DatabaseName",
                        [](std::string_view table) -> std::string {
                          if (table.empty()) return ".show tables";
                          return lang::kql::QuoteName(table) +
                                 " | getschema | project ColumnName, ColumnType";
                        },
                        kusto::HideMarkedStrings};

std::filesystem::path HistoryFile(const Language& language) {
  const Result<std::filesystem::path> registry = RegistryFolder();
  return registry ? Formatted("{}-{}-history", registry->native(), language.name) : "";
}

template <typename Session, typename Gatherer>
class Shell {
 public:
  Shell(Session& session, const Language& language)
      : session_(session), language_(language), editor_(HistoryFile(language)) {
    running_session = &session;
    // With no SA_RESTART, the signal also ends a wait for the terminal.
    struct sigaction action{};
    action.sa_handler = OnInterrupt;
    sigaction(SIGINT, &action, nullptr);
  }
  Shell(const Shell&) = delete;
  Shell& operator=(const Shell&) = delete;
  ~Shell() { running_session = nullptr; }

  void Run() {
    std::println(stderr, R"(End a statement with ; or {}. \? gives help, and \q leaves.)",
                 language_.ending);
    while (!is_leaving_) {
      session_.ClearInterrupt();
      const std::optional<std::string> input = editor_.Read(Prompt());
      if (!input) {
        const bool was_interrupted = session_.ClearInterrupt();
        std::println(stderr, "{}", was_interrupted ? "^C" : "");
        is_leaving_ = !was_interrupted;
        gatherer_ = {};
        continue;
      }
      for (const std::string_view line : Split(*input, '\n')) {
        if (const std::optional<SqlBatch> batch = Take(line)) Submit(*batch, line);
      }
      if (gatherer_.seems_complete()) Submit(gatherer_.Take(), "");
      if (gatherer_.is_empty()) gatherer_ = {};
    }
  }

 private:
  std::string Prompt() const {
    const std::string name = EscapeControls(session_.database().empty() ? language_.default_prompt
                                                                        : session_.database());
    if (gatherer_.is_empty()) return name + "> ";
    return std::string(std::max<std::size_t>(CountCharacters(name), 1) - 1, ' ') + "-> ";
  }

  std::optional<SqlBatch> Take(std::string_view line) {
    const std::string_view trimmed = TrimWhitespace(line);
    const std::string word = AsciiLower(trimmed.substr(0, trimmed.find(';')));
    if (!gatherer_.is_empty() ||
        !(word.starts_with('\\') || word == "exit" || word == "quit" || word == "help")) {
      return gatherer_.AddLine(line);
    }
    Remember(std::string(trimmed));
    const std::string_view command =
        trimmed.substr(0, trimmed.size() - (trimmed.ends_with(';') ? 1 : 0));
    const std::size_t space = std::min(command.find_first_of(" \t"), command.size());
    Report(Obey(AsciiLower(command.substr(0, space)), TrimWhitespace(command.substr(space))));
    return std::nullopt;
  }

  Status Obey(std::string_view command, std::string_view argument) {
    if (command == "\\l") return session_.Run({std::string(language_.list_databases)}, "");
    if (command == "\\d") return session_.Run({language_.describe(argument)}, "");
    if (command == "\\i" && !argument.empty() && argument != "-") {
      return session_.RunFile(std::string(argument));
    }
    if (command == "\\f") {
      ASSIGN_OR_RETURN(const ResultFormat format, ParseResultFormat(argument));
      session_.set_format(format);
    } else if (command == "\\t") {
      is_timing_ = !is_timing_;
      std::println(stderr, "Timing is {}.", is_timing_ ? "on" : "off");
    } else if (command == "\\q" || command == "exit" || command == "quit") {
      is_leaving_ = true;
    } else {
      std::println(stderr, "End a statement with ; or {}. {}", language_.ending, kHelp);
    }
    return {};
  }

  // `go` is the line that ended the batch, if one did.
  void Submit(SqlBatch batch, std::string_view go) {
    gatherer_ = {};
    if (TrimWhitespace(batch.text).empty()) return;
    Remember(go.empty() ? batch.text : Formatted("{}\n{}", batch.text, go));
    batch.first_line = 1;
    const auto start = std::chrono::steady_clock::now();
    Report(session_.Run(batch, ""));
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    if (is_timing_) std::println(stderr, "Time: {:.3f} s", time.count());
  }

  void Remember(const std::string& entry) {
    editor_.Remember(entry, language_.hide_secrets(entry));
  }

  void Report(const Status& status) {
    if (status) return;
    if (session_.ClearInterrupt()) {
      std::clearerr(stdout);
      std::println(stderr, "\nCancelled.");
    } else if (!status.error().message.empty()) {
      std::println(stderr, "error: {}", status.error().message);
    }
  }

  Session& session_;
  const Language& language_;
  LineEditor editor_;
  Gatherer gatherer_;
  bool is_timing_ = true;
  bool is_leaving_ = false;
};

}  // namespace

Status RunShell(SqlSession& session) {
  // This shows up a wrong server, key or database before anything is typed.
  RETURN_IF_ERROR(session.Run({";"}, ""));
  Shell<SqlSession, BatchGatherer>(session, kSql).Run();
  return {};
}

Status RunShell(KqlSession& session) {
  RETURN_IF_ERROR(session.Check());
  Shell<KqlSession, RequestGatherer>(session, kKql).Run();
  return {};
}

}  // namespace parallax::cli
