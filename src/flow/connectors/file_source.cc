#include "flow/connectors/file_source.h"

#include <optional>
#include <utility>

#include "base/format.h"
#include "external/files.h"
#include "import/decoding.h"
#include "import/json_reader.h"

namespace parallax::flow {
namespace {

// Only the account key can apply a flow.
external::Rights AllRights() {
  return {.may_use_files = true, .may_read = [](const store::Container&) { return true; }};
}

dataflow::Type ShapeOfField(const external::Field& field) {
  if (!field.is_struct) return dataflow::TypeOf(field.type);
  dataflow::Type type{dataflow::Kind::kStruct};
  for (const external::Field& member : field.members)
    type.members.push_back({member.name, ShapeOfField(member)});
  return type;
}

class JsonRecords final : public import::Sink {
 public:
  JsonRecords(const DocumentVisitor& visit, const std::stop_token& stop)
      : visit_(visit), stop_(stop) {}

  Status Add(std::uint64_t line, std::string_view json) override {
    if (stop_.stop_requested()) return Fail(ErrorCode::kCancelled, "the job was stopped");
    const Status added = visit_(++count_, Operation::kInsert, json);
    return added ? added : WithContext(Formatted("line {}", line), added.error());
  }

  Status Reject(std::uint64_t line, std::string reason) override {
    return Fail(ErrorCode::kInvalidArgument, "line {}: {}", line, reason);
  }

  void Note(std::uint64_t /*line*/, std::string /*message*/) override {}

 private:
  const DocumentVisitor& visit_;
  const std::stop_token& stop_;
  store::Sequence count_ = 0;
};

}  // namespace

Result<dataflow::FileRows> OpenFileTable(const Services& services, const Endpoint& source,
                                         const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const auto table, services.files.Read(source.location, source.paths,
                                                         source.format, AllRights(), stop));
  ASSIGN_OR_RETURN(const std::vector<external::Field> fields, table->Describe());
  const bool is_text = source.kind == Endpoint::Kind::kCsv;
  dataflow::FileRows rows{.files = table};
  for (const external::Field& field : fields) {
    dataflow::FileRows::Field column{
        field.name, {.type = field.type, .path = {field.name}}, ShapeOfField(field)};
    if (field.type.is(plan::TypeKind::kNull) || is_text) column.source.type = plan::kText;
    if (is_text && !source.format.csv.has_header) {
      column.source.kind = plan::FileColumn::Kind::kPosition;
      column.source.position = rows.fields.size();
      column.name = Formatted("Column_{}", rows.fields.size() + 1);
    }
    rows.fields.push_back(std::move(column));
  }
  return rows;
}

Status VisitJsonFiles(const Services& services, const Endpoint& source, const std::stop_token& stop,
                      const DocumentVisitor& visit) {
  std::vector<external::Place> places;
  for (const std::string& path : source.paths) {
    ASSIGN_OR_RETURN(places.emplace_back(),
                     services.files.locations().Find(source.location, path, AllRights()));
    places.back().stop = stop;
  }
  ASSIGN_OR_RETURN(const std::vector<external::ListedFile> files, external::ListFiles(places));
  JsonRecords records(visit, stop);
  for (const external::ListedFile& listed : files) {
    ASSIGN_OR_RETURN(const auto file, listed.Open());
    import::Window bytes(external::StreamOf(*file));
    std::optional<import::Window> unzipped;
    if (import::IsGzip(bytes)) unzipped.emplace(import::Gunzip(bytes));
    RETURN_IF_ERROR(external::InFile(
        listed.shown_path,
        import::ReadJson(import::SkipByteOrderMark(unzipped ? *unzipped : bytes), records)));
  }
  return {};
}

}  // namespace parallax::flow
