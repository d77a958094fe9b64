#include "flow/connectors/postgres_load.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "base/encoding.h"
#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"
#include "flow/connectors/rows.h"

namespace parallax::flow {
namespace {

constexpr std::size_t kLongestPostgresName = 63;
constexpr std::string_view kMadeByFlow = "Made by a Parallax flow";

// As format_type spells it.
std::string PostgresTypeOf(const dataflow::Type& type) {
  switch (type.kind) {
    case dataflow::Kind::kBoolean: return "boolean";
    case dataflow::Kind::kByte:
    case dataflow::Kind::kShort: return "smallint";
    case dataflow::Kind::kInteger: return "integer";
    case dataflow::Kind::kLong: return "bigint";
    case dataflow::Kind::kDecimal: return Formatted("numeric({},{})", type.precision, type.scale);
    case dataflow::Kind::kFloat: return "real";
    case dataflow::Kind::kDouble: return "double precision";
    case dataflow::Kind::kBinary: return "bytea";
    case dataflow::Kind::kDate: return "date";
    case dataflow::Kind::kTimestamp: return "timestamp with time zone";
    default: return type.is_json() ? "jsonb" : "text";
  }
}

// In the text format of COPY.
Status AppendCopyCell(std::string& out, const plan::Value& value, const dataflow::Column& column) {
  const auto* text = std::get_if<std::string_view>(&value);
  if (value.index() == 0) {
    out += "\\N";
  } else if (text == nullptr && column.type.is(dataflow::Kind::kTimestamp)) {
    out += plan::FormatValue(value, plan::kTime);
  } else if (text == nullptr) {
    out += dataflow::ToText(value, column.type);
  } else if (column.type.is(dataflow::Kind::kBinary)) {
    out.append("\\\\x").append(EncodeHex(*text));
  } else {
    for (const char c : *text) {
      if (c == '\0')
        return Fail(ErrorCode::kInvalidArgument,
                    "a value of '{}' has a NUL character, which PostgreSQL cannot hold",
                    Abbreviate(column.name));
      if (c == '\\' || c == '\t' || c == '\n' || c == '\r') out += '\\';
      out += c == '\n' ? 'n' : c == '\r' ? 'r' : c;
    }
  }
  return {};
}

Status CheckPostgresName(std::string_view name) {
  if (name.size() <= kLongestPostgresName && !name.contains('\0')) return {};
  return Fail(ErrorCode::kInvalidArgument, "PostgreSQL would cut the name '{}' short, at {} bytes",
              Abbreviate(name), kLongestPostgresName);
}

}  // namespace

PostgresLoad::PostgresLoad(PostgresConnection& session, const Endpoint& sink,
                           const std::string& schema, const Load& load)
    : session_(session),
      sink_(sink),
      load_(load),
      table_(schema + QuotePostgresName(sink.name)),
      all_(std::from_range, std::views::iota(0UZ, load.columns.size())),
      identity_(IdentityOf(load)) {
  for (const dataflow::Column& column : load.columns)
    names_.push_back(QuotePostgresName(column.name));
}

Result<bool> PostgresLoad::Run() {
  RETURN_IF_ERROR(PrepareTable());
  if (load_.retractions) RETURN_IF_ERROR(Retract());
  bool collides = false;
  if (!load_.keys.empty() && (load_.has_markers || load_.is_mirror())) {
    ASSIGN_OR_RETURN(collides, Alter());
  } else {
    RETURN_IF_ERROR(session_.Run(Formatted("COPY {} ({}) FROM STDIN", table_, List(all_))));
    RETURN_IF_ERROR(load_.rows([&](Row row, Marker) { return Send(row, all_, "\n"); }));
    RETURN_IF_ERROR(EndCopy());
  }
  if (load_.is_mirror() && load_.replaces) RETURN_IF_ERROR(IndexIdentity());
  return collides;
}

Status PostgresLoad::PrepareTable() {
  RETURN_IF_ERROR(CheckPostgresName(sink_.name));
  for (const dataflow::Column& column : load_.columns)
    RETURN_IF_ERROR(CheckPostgresName(column.name));
  if (load_.replaces && sink_.recreates)
    RETURN_IF_ERROR(session_.Run("DROP TABLE IF EXISTS " + table_));
  ASSIGN_OR_RETURN(
      const auto existing,
      session_.Run("SELECT attname, format_type(atttypid, atttypmod), "
                   "obj_description(attrelid, 'pg_class') FROM pg_attribute "
                   "WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped",
                   {table_}));
  if (existing.rows.empty()) {
    std::string sql = Formatted("CREATE TABLE {} (", table_);
    for (const std::size_t i : all_)
      sql += Formatted("{}{} {}", i == 0 ? "" : ", ", names_[i],
                       PostgresTypeOf(load_.columns[i].type));
    RETURN_IF_ERROR(
        session_.Run(Formatted("{}); COMMENT ON TABLE {} IS '{}'", sql, table_, kMadeByFlow)));
    if (!load_.keys.empty() && !load_.is_mirror()) RETURN_IF_ERROR(IndexIdentity());
    return {};
  }
  if (load_.replaces) {
    // Unlike TRUNCATE, this keeps no reader waiting.
    ASSIGN_OR_RETURN(const auto cleared, session_.Run("DELETE FROM " + table_));
    if (cleared.affected > 0 && !load_.may_clear) return NotEmpty(sink_);
  }
  return FitColumns(existing);
}

// A column goes to that of its name or, since PostgreSQL folds names that are not quoted, of its
// name in lower case. In a table that a flow has made, its type follows drift.
Status PostgresLoad::FitColumns(const PostgresConnection::Outcome& existing) {
  const auto name_of = [](const std::vector<std::string>& row) { return row[0]; };
  for (const std::size_t i : all_) {
    const auto& [name, type] = load_.columns[i];
    auto found = std::ranges::find(existing.rows, name, name_of);
    if (found == existing.rows.end() &&
        !std::ranges::contains(load_.columns, AsciiLower(name), &dataflow::Column::name))
      found = std::ranges::find(existing.rows, AsciiLower(name), name_of);
    if (found == existing.rows.end()) {
      RETURN_IF_ERROR(session_.Run(
          Formatted("ALTER TABLE {} ADD {} {}", table_, names_[i], PostgresTypeOf(type))));
      continue;
    }
    names_[i] = QuotePostgresName((*found)[0]);
    const std::string& held = (*found)[1];
    const std::string wanted = PostgresTypeOf(type);
    if ((*found)[2] != kMadeByFlow || held == wanted || type.is(dataflow::Kind::kNull)) continue;
    std::string conversion;
    if (held == "bigint" && type.is(dataflow::Kind::kDouble)) conversion = names_[i];
    if (type.is(dataflow::Kind::kAny)) conversion = Formatted("to_jsonb({})", names_[i]);
    if (load_.is_mirror() && load_.replaces) conversion = "NULL";
    if (conversion.empty()) continue;
    RETURN_IF_ERROR(session_.Run(Formatted("ALTER TABLE {} ALTER {} TYPE {} USING {}", table_,
                                           names_[i], wanted, conversion)));
  }
  return {};
}

// The index's name ends with a hash of its columns, so it is made again only when they change.
Status PostgresLoad::IndexIdentity() {
  const std::string prefix = Formatted("parallax_{}_", EncodeHex(Sha256(sink_.name).substr(0, 8)));
  const std::string terms =
      load_.keys.empty() ? Formatted("hash_record(ROW({}))", List(all_)) : List(identity_);
  const std::string name = prefix + EncodeHex(Sha256(terms).substr(0, 8));
  ASSIGN_OR_RETURN(
      const auto outdated,
      session_.Run(
          "SELECT indexrelid::regclass FROM pg_index JOIN pg_class ON oid = indexrelid "
          "WHERE indrelid = to_regclass($1) AND starts_with(relname, $2) AND relname <> $3",
          {table_, prefix, name}));
  for (const auto& row : outdated.rows) RETURN_IF_ERROR(session_.Run("DROP INDEX " + row[0]));
  RETURN_IF_ERROR(session_.Run(Formatted("CREATE INDEX IF NOT EXISTS {} ON {} ({}); ANALYZE {}",
                                         QuotePostgresName(name), table_, terms, table_)));
  return {};
}

// Of equal rows, only as many go as are retracted.
Status PostgresLoad::Retract() {
  RETURN_IF_ERROR(BeginStaging("parallax_old", identity_));
  std::size_t count = 0;
  const Status sent = load_.retractions(
      [&](Row row) { return Send(row, identity_, Formatted("\t0\t{}\n", ++count)); });
  // Diverging is routine, and must not leave errors in PostgreSQL's log.
  if (sent || IsDiverged(sent.error())) RETURN_IF_ERROR(EndCopy());
  RETURN_IF_ERROR(Status(sent));
  if (count == 0) return {};
  ASSIGN_OR_RETURN(const auto deleted,
                   session_.Run(Formatted("DELETE FROM {0} WHERE (tableoid, ctid) IN (SELECT "
                                          "found.* FROM (SELECT {1}, count(*) AS parallax_count "
                                          "FROM pg_temp.parallax_old GROUP BY {1}) s, LATERAL "
                                          "(SELECT tableoid, ctid FROM {0} t WHERE {2} "
                                          "LIMIT s.parallax_count) found)",
                                          table_, List(identity_), Match())));
  return deleted.affected == count ? Status() : Diverged();
}

static_assert(std::to_underlying(Marker::kUpsert) == 2 && std::to_underlying(Marker::kDelete) == 3);

// Rows take effect in order, so for each key what counts is its last delete, the inserts after
// that, and the last update or upsert.
Result<bool> PostgresLoad::Alter() {
  RETURN_IF_ERROR(BeginStaging("parallax_new", all_));
  std::array<bool, 4> has{};
  std::size_t count = 0;
  RETURN_IF_ERROR(load_.rows([&](Row row, Marker marker) {
    has[std::to_underlying(marker)] = true;
    return Send(row, all_, Formatted("\t{}\t{}\n", std::to_underlying(marker), ++count));
  }));
  RETURN_IF_ERROR(EndCopy());
  const std::string match = Match();
  const std::string columns = List(all_);
  const std::string keys = List(identity_);
  const std::string values = List(all_, "s.");
  const auto run = [&](std::string_view pattern) {
    return session_.Run(FormatArguments(
        pattern,
        std::make_format_args(table_, match, columns, keys, values, "pg_temp.parallax_new")));
  };
  const auto with = [&](Marker marker) { return has[std::to_underlying(marker)]; };
  RETURN_IF_ERROR(run("ANALYZE {5}"));
  bool collides = false;
  if (load_.is_mirror()) {
    ASSIGN_OR_RETURN(const auto twice,
                     run("(SELECT 1 FROM {5} GROUP BY {3} HAVING count(*) > 1 LIMIT 1) UNION ALL "
                         "(SELECT 1 FROM {5} s JOIN {0} t ON {1} LIMIT 1)"));
    collides = !twice.rows.empty();
  }
  if (with(Marker::kDelete)) {
    RETURN_IF_ERROR(
        run("DELETE FROM {0} t USING {5} s WHERE s.parallax_marker = 3 AND {1};"
            "DELETE FROM {5} t USING (SELECT {3}, max(parallax_row) AS parallax_row FROM {5} WHERE "
            "parallax_marker = 3 "
            "GROUP BY {3}) s WHERE t.parallax_row <= s.parallax_row AND {1}"));
  }
  if (with(Marker::kInsert))
    RETURN_IF_ERROR(
        run("INSERT INTO {0} ({2}) SELECT {2} FROM {5} WHERE parallax_marker = 0 ORDER BY "
            "parallax_row"));
  if (with(Marker::kUpdate) || with(Marker::kUpsert)) {
    RETURN_IF_ERROR(run(
        "WITH parallax_last AS (SELECT DISTINCT ON ({3}) *, max(parallax_marker) OVER (PARTITION "
        "BY {3}) AS parallax_most "
        "FROM {5} WHERE parallax_marker > 0 ORDER BY {3}, parallax_row DESC), "
        "parallax_updated AS (UPDATE {0} t SET ({2}) = ROW({4}) FROM parallax_last s WHERE {1}) "
        "INSERT INTO {0} ({2}) SELECT {4} FROM parallax_last s WHERE parallax_most = 2 AND NOT "
        "EXISTS (SELECT FROM {0} t WHERE {1})"));
  }
  return collides;
}

// It takes the table's own types, so that values compare as they will be stored.
Status PostgresLoad::BeginStaging(std::string_view table, const std::vector<std::size_t>& columns) {
  RETURN_IF_ERROR(
      session_.Run(Formatted("CREATE TEMPORARY TABLE {0} ON COMMIT DROP AS SELECT {1}, 0 AS "
                             "parallax_marker, 0::bigint AS parallax_row "
                             "FROM {2} WITH NO DATA; COPY pg_temp.{0} FROM STDIN",
                             table, List(columns), table_)));
  return {};
}

Status PostgresLoad::Send(Row row, const std::vector<std::size_t>& columns,
                          std::string_view ending) {
  for (const std::size_t key : load_.keys) has_null_key_ |= row[key].index() == 0;
  for (const std::size_t i : columns) {
    RETURN_IF_ERROR(AppendCopyCell(text_, row[i], load_.columns[i]));
    text_ += '\t';
  }
  text_.pop_back();
  text_ += ending;
  return text_.size() < 64 * limits::kKibibyte ? Status() : session_.Copy(std::exchange(text_, {}));
}

Status PostgresLoad::EndCopy() {
  RETURN_IF_ERROR(session_.Copy(std::exchange(text_, {})));
  return session_.EndCopy();
}

std::string PostgresLoad::List(const std::vector<std::size_t>& columns,
                               std::string_view before) const {
  std::string list;
  for (const std::size_t i : columns)
    list.append(list.empty() ? "" : ", ").append(before).append(names_[i]);
  return list;
}

// No join can hash or look up IS NOT DISTINCT FROM, so a hash of the values goes with it.
std::string PostgresLoad::Match() const {
  const std::string left = List(identity_, "t.");
  const std::string right = List(identity_, "s.");
  if (!load_.keys.empty() && !has_null_key_) return Formatted("({}) = ({})", left, right);
  return Formatted(
      "hash_record(ROW({0})) = hash_record(ROW({1})) AND ROW({0}) IS NOT DISTINCT FROM ROW({1})",
      left, right);
}

}  // namespace parallax::flow
