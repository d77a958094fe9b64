#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <utility>

#include "base/text.h"
#include "kusto/command.h"
#include "routines/types.h"

namespace parallax::kusto {
namespace {

using Kind = Entity::Kind;

// Takes records written as [a,b] [c,d], less the first bracket.
Result<std::string> BracketsToLines(std::string_view text) {
  std::string lines;
  bool is_in_record = true;
  bool is_quoted = false;
  for (const char c : text) {
    if (is_in_record) {
      is_quoted = is_quoted != (c == '"');
      is_in_record = is_quoted || c != ']';
      lines += is_in_record ? c : '\n';
    } else if (c == '[') {
      is_in_record = true;
    } else if (static_cast<unsigned char>(c) > ' ') {
      return Fail(ErrorCode::kInvalidArgument,
                  "nothing was ingested: there is text between ] and [");
    }
  }
  if (!is_in_record) return lines;
  return Fail(ErrorCode::kInvalidArgument, "nothing was ingested: the last record has no ]");
}

Result<std::string> TakeData(Command& command) {
  if (command.tokens.Accept("[")) return BracketsToLines(command.payload);
  ASSIGN_OR_RETURN(std::string_view data, command.TakePayload());
  // It starts on the next line, unless this one has some.
  data.remove_prefix(std::min(data.find_first_not_of(" \t\r"), data.size()));
  return std::string(data.substr(data.starts_with('\n') ? 1 : 0));
}

Result<Rows> IngestInline(Command& command) {
  ASSIGN_OR_RETURN(auto properties, command.ParseProperties(
                                        {"format", "ingestionmapping", "ingestionmappingreference",
                                         "ingestionmappingtype", "csvmappingreference",
                                         "jsonmappingreference", "ignorefirstrecord"}));
  ASSIGN_OR_RETURN(const std::string data, TakeData(command));
  DataOptions options;
  for (const auto& [name, value] : properties) {
    if (name.ends_with("mapping") || name.ends_with("reference")) options.mapping = value;
  }
  if (properties.contains("format")) options.format = properties["format"];
  ASSIGN_OR_RETURN(options.skips_first_record, FlagOf(properties, "ignorefirstrecord"));
  const Call& call = command.call;
  const Clock& clock = call.service.tables.store().clock();
  const Timestamp started = clock.Now();
  RETURN_IF_ERROR(call.service.Ingest(call.request.database, command.names[0], data, options));
  Rows rows = RowsOf("ExtentId:guid ItemLoaded Duration:timespan HasErrors:bool OperationId:guid");
  rows.values.push_back(
      {NewGuid(), "inline", plan::ToTicks(clock.Now()) - plan::ToTicks(started), false, NewGuid()});
  return rows;
}

// Gathers the rows of a query for a table. Those that replace its rows, or are too many for one
// transaction, go to a container of their own, which the table takes at the end.
class Load {
 public:
  Load(Service& service, const Directory& directory, Entity table, bool replaces)
      : service_(service), directory_(directory), table_(std::move(table)), replaces_(replaces) {}
  Load(const Load&) = delete;
  Load& operator=(const Load&) = delete;

  // After a failure to store the table's entry, that may be on disk all the same.
  ~Load() {
    if (fresh_ != 0 && !may_be_adopted_) std::ignore = tables().store().DeleteContainer(fresh_);
  }

  Status Add(std::span<const plan::Value> values) {
    cells_.assign(values.begin(), values.end());
    cells_.resize(table_.columns.size());
    ASSIGN_OR_RETURN(std::string row, EncodeRow(table_, cells_));
    ++rows_;
    bytes_ += row.size();
    batch_.Add(std::move(row));
    Status fits = batch_.CheckSize();
    if (fits || (!replaces_ && tables().LastWrite(table_) != store::Sequence{0})) return fits;
    return Flush();
  }

  // `before` is the table as the load found it, or null. With `last_write`, the table's container
  // is given up only if that is still its last.
  Result<Rows> Finish(const Entity* before, std::optional<store::Sequence> last_write) {
    if (replaces_ || fresh_ != 0) RETURN_IF_ERROR(Flush());
    if (fresh_ != 0 || !IsSame(before)) RETURN_IF_ERROR(Store(before, last_write));
    if (fresh_ == 0) RETURN_IF_ERROR(tables().Append(directory_, table_, batch_.rows));
    Rows rows = RowsOf("ExtentId:guid OriginalSize:real RowCount:long");
    if (rows_ > 0) rows.values.push_back({NewGuid(), static_cast<double>(bytes_), rows_});
    return rows;
  }

 private:
  Tables& tables() const { return service_.tables; }

  bool IsSame(const Entity* before) const {
    return before != nullptr && before->columns.size() == table_.columns.size() &&
           before->folder == table_.folder && before->doc_string == table_.doc_string;
  }

  Status Flush() {
    RETURN_IF_ERROR(service_.admit_write(0));
    if (fresh_ == 0) {
      ASSIGN_OR_RETURN(fresh_, tables().MakeContainer(directory_, table_.name));
    }
    return tables().Fill(fresh_, std::exchange(batch_, {}).rows);
  }

  Status Store(const Entity* before, std::optional<store::Sequence> last_write) {
    ASSIGN_OR_RETURN(Tables::Editor editor, tables().Edit(directory_.database->name));
    const Entity* current = editor.directory().Find(table_.name);
    const auto version = [](const Entity* table) {
      return table != nullptr ? std::optional(std::pair(table->key, table->version)) : std::nullopt;
    };
    if (version(current) != version(before)) {
      return Fail(ErrorCode::kContended,
                  "nothing was ingested, since another command changed '{}' meanwhile",
                  table_.name);
    }
    if (replaces_) RETURN_IF_ERROR(editor.directory().CheckHasNoViews(table_.name));
    if (fresh_ != 0) table_.container = fresh_;
    Status stored = editor.Put(table_, replaces_ ? last_write : store::Sequence{0});
    may_be_adopted_ = stored || stored.error().code != ErrorCode::kContended;
    return stored;
  }

  Service& service_;
  const Directory& directory_;
  Entity table_;
  const bool replaces_;
  store::ContainerId fresh_ = 0;
  bool may_be_adopted_ = false;
  std::vector<plan::Value> cells_;
  RowBatch batch_;
  std::int64_t rows_ = 0;
  std::size_t bytes_ = 0;
};

// As in Kusto, columns are paired by position, and not by name.
Status FitColumns(Entity& table, std::span<const kql::Column> columns, bool may_extend) {
  if (columns.size() != table.columns.size() && !may_extend) {
    return Fail(ErrorCode::kInvalidArgument, "the query has {} columns, and the table '{}' has {}",
                columns.size(), table.name, table.columns.size());
  }
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (i == table.columns.size()) {
      if (table.FindColumn(columns[i].name) != nullptr) {
        return Fail(ErrorCode::kInvalidArgument,
                    "the table '{}' has the column '{}' in another place", table.name,
                    columns[i].name);
      }
      RETURN_IF_ERROR(table.MergeColumn(columns[i]));
    }
    const kql::Column& target = table.columns[i].column;
    const routines::Type wanted = routines::TypeOf(target.type);
    const routines::Type given = routines::TypeOf(columns[i].type);
    if (wanted == given) continue;
    return Fail(ErrorCode::kInvalidArgument,
                "column {} of the query, '{}', is of the type {}, and the table's, '{}', of {}",
                i + 1, columns[i].name, routines::TypeName(given), target.name,
                routines::TypeName(wanted));
  }
  return {};
}

// Keeps the mappings of the columns that stay.
Status RecreateColumns(Entity& table, std::span<const kql::Column> columns) {
  for (const kql::DeclaredColumn& old : std::vector(table.columns)) {
    if (!std::ranges::contains(columns, old.column.name, &kql::Column::name))
      table.DropColumn(old.column.name);
  }
  table.columns.clear();
  table.dropped_properties.clear();
  return FitColumns(table, columns, true);
}

Result<plan::Query> CompileSource(const Call& call, std::string_view text,
                                  std::set<store::ContainerId>& containers_read) {
  Outcome source{.query = std::string(text)};
  Extras extras{.containers_read = &containers_read};
  if (IsCommand(text)) {
    ASSIGN_OR_RETURN(source, RunCommand(call, text, "it is only the source of rows"));
    if (source.query.empty()) source.query = "$command_results";
    extras.command_results = std::make_shared<const Rows>(std::move(source.rows));
  }
  ASSIGN_OR_RETURN(kql::Program program,
                   Compile(call, call.request.database, source.query, extras));
  if (program.results.size() == 1) return std::move(program.results.front().query);
  return Fail(ErrorCode::kInvalidArgument, "the query must give one table, not {}",
              program.results.size());
}

Result<Rows> IngestQuery(Command& command) {
  ASSIGN_OR_RETURN(const auto properties,
                   command.ParseProperties(
                       {"folder", "docstring", "extend_schema", "recreate_schema", "distributed"}));
  ASSIGN_OR_RETURN(const bool extends, FlagOf(properties, "extend_schema"));
  ASSIGN_OR_RETURN(const bool recreates, FlagOf(properties, "recreate_schema"));
  if (recreates && !command.Has("set-or-replace"))
    return Fail(ErrorCode::kInvalidArgument, "recreate_schema is only for .set-or-replace");
  ASSIGN_OR_RETURN(const std::string_view text, command.TakePayload());
  const Call& call = command.call;
  const std::string& name = command.names[0];
  ASSIGN_OR_RETURN(const auto directory, command.Read());
  const Entity* before = nullptr;
  std::optional<store::Sequence> last_write;
  if (command.Has("append") || (!command.Has("set") && !directory->CheckIsFree(name))) {
    ASSIGN_OR_RETURN(before, directory->Get(Kind::kTable, name));
    RETURN_IF_ERROR(call.service.admit_write(before->container));
    ASSIGN_OR_RETURN(last_write, call.service.tables.LastWrite(*before));
  } else {
    RETURN_IF_ERROR(directory->CheckIsFree(name));
    RETURN_IF_ERROR(CheckName("table", name));
  }
  std::set<store::ContainerId> read;
  ASSIGN_OR_RETURN(const plan::Query query, CompileSource(call, text, read));
  // Rows that come meanwhile may be replaced with the rest, unless the query was to see them.
  if (before != nullptr && !read.contains(before->container)) last_write.reset();
  Entity table = before != nullptr ? *before : Entity{.name = name};
  RETURN_IF_ERROR(recreates ? RecreateColumns(table, ColumnsOf(query))
                            : FitColumns(table, ColumnsOf(query), extends || before == nullptr));
  Annotate(table, properties);
  Load load(call.service, *directory, std::move(table),
            before == nullptr || command.Has("set-or-replace"));
  RETURN_IF_ERROR(call.service.engine.Run(query, std::bind_front(&Load::Add, &load), call.stop));
  return load.Finish(before, last_write);
}

constexpr auto kIngestForms = std::to_array<CommandForm>({
    {"ingest inline into table| *", IngestInline},
    {"set|append|set-or-append|set-or-replace async| *", IngestQuery},
});

}  // namespace

std::span<const CommandForm> IngestCommands() { return kIngestForms; }

}  // namespace parallax::kusto
