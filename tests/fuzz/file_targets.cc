// Files that users bring, and those that the server keeps.

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <arrow/record_batch.h>

#include "base/encoding.h"
#include "base/file_system.h"
#include "base/memory_file.h"
#include "base/text.h"
#include "external/csv_table.h"
#include "external/delta_log.h"
#include "external/delta_table.h"
#include "flow/connectors/delta_schema.h"
#include "fuzz.h"
#include "import/reader.h"
#include "index/run_cursor.h"
#include "index/run_writer.h"
#include "lake/deletion_bitmap.h"
#include "lake/delta_state.h"
#include "lake/sealed_parquet.h"
#include "support/check.h"

namespace parallax::fuzz {
namespace {

const std::filesystem::path& Scratch() {
  static const test::TemporaryFolder folder;
  return folder.path();
}

external::Place InScratch(std::string path) {
  return {.storage = external::Storage::Local(Scratch()), .path = std::move(path)};
}

struct CheckingSink final : import::Sink {
  Status Add(std::uint64_t position, std::string_view json) override {
    Require(!json.contains('\n'), json);
    return Advance(position);
  }
  Status Reject(std::uint64_t position, std::string reason) override {
    Require(!reason.empty(), "a record was rejected with no reason");
    return Advance(position);
  }
  void Note(std::uint64_t, std::string) override {}

  Status Advance(std::uint64_t position) {
    Require(position >= std::exchange(last_position, position), "records are out of order");
    return {};
  }

  std::uint64_t last_position = 0;
};

// Reads the first file, with the columns that the table says it has.
Status ReadTable(const external::FileTable& table) {
  ASSIGN_OR_RETURN(const std::vector<external::Field> fields, table.Describe());
  if (table.file_count() == 0) return {};
  std::vector<plan::FileColumn> columns;
  for (const external::Field& field : fields) {
    plan::FileColumn column{.type = field.type, .path = {field.name}};
    if (field.type.is(plan::TypeKind::kNull)) column.type = plan::kText;
    if (table.IsConstant(column)) {
      RETURN_IF_ERROR(table.ConstantIn(0, column));
    } else {
      columns.push_back(std::move(column));
    }
  }
  ASSIGN_OR_RETURN(const auto reader, table.Open(0, columns));
  while (true) {
    ASSIGN_OR_RETURN(const auto piece, reader->NextPiece());
    if (piece == nullptr) return {};
    while (true) {
      ASSIGN_OR_RETURN(const auto batch, piece->Next());
      if (batch == nullptr) break;
      Require(batch->ValidateFull().ok(), "a batch is malformed");
    }
  }
}

void CheckBitmap(std::string_view bytes) {
  const auto rows = lake::DecodeBitmap(bytes);
  if (rows) Require(lake::DecodeBitmap(lake::EncodeBitmap(*rows)) == rows, "another bitmap");
}

// Another program's Parquet file may look sealed, and may then be refused.
void CheckSeals(std::string_view bytes) {
  const std::string sealed = lake::SealJson("{" + std::string(bytes));
  test::Must(lake::CheckSealedJson(MemoryFile(sealed), "{", lake::Seal::kRequired));
  Require(!lake::CheckSealedJson(MemoryFile(sealed + ' '), "{", lake::Seal::kIfPresent), sealed);

  const auto file = test::Must(
      lake::Unseal(std::make_unique<MemoryFile>(std::string(bytes)), lake::Seal::kIfPresent));
  std::string contents(file->size(), '\0');
  std::ignore = file->ReadAt(0, contents);
}

// As another program's commit, and as one of the lake's.
void CheckCommit(std::string_view actions) {
  Save(Scratch() / "table/_delta_log/00000000000000000000.json", actions);
  const external::Place place = InScratch("table");
  if (const auto table = external::OpenDeltaTable(place)) std::ignore = ReadTable(**table);
  if (const auto version = external::ReadDeltaLog(place, /*is_for_writer=*/true))
    std::ignore = flow::ReadDeltaSchema(version->schema);

  lake::DeltaState state;
  if (!lake::ApplyActions(actions, state)) return;
  const std::string written = lake::WriteActions({}, state, lake::Operation::kWrite);
  lake::DeltaState again;
  test::Must(lake::ApplyActions(written, again));
  Require(*again.schema == *state.schema && again.sequence == state.sequence, written);
}

// The lines become the terms of a run, and the first also says where to damage it. A run must give
// its own entries or fail.
void CheckRun(std::string_view lines) {
  std::vector<std::string> terms;
  for (const std::string_view line : Split(lines, '\n'))
    terms.push_back(index::PrefixOf(1 + line.size() % 3).append(line.substr(0, 100)));
  std::ranges::sort(terms);
  index::RunWriter writer;
  for (std::size_t i = 0; i < terms.size(); ++i) writer.Add({terms[i], i + 1, i * i + 1});
  struct : WritableFile {
    Status Append(std::string_view more) override { return bytes += more, Status(); }
    Status Sync() override { return {}; }
    std::string bytes;
  } file;
  test::Must(std::move(writer).Finish({}, file));

  const bool is_damaged = lines.size() > 3 && lines[0] != 0;
  if (is_damaged) {
    const std::size_t from_end = LoadLittleEndian<std::uint16_t>(lines.substr(1));
    file.bytes.rbegin()[from_end % file.bytes.size()] ^= lines[0];
  }
  Save(Scratch() / "run", file.bytes);
  const auto run = index::Run::Open(test::Must(FileSystem::Local().Open(Scratch() / "run")), "run");
  if (!run) return Require(is_damaged, run.error().message);
  for (const bool is_backward : {false, true}) {
    index::Walk walk({&*run, 1}, [&](const index::Entry&) { return is_backward; }, is_backward);
    std::size_t count = 0;
    for (; const index::Entry* entry = walk.Next(); ++count) {
      const std::size_t i = is_backward ? terms.size() - 1 - count : count;
      Require(entry->term == terms.at(i) && entry->version == i * i + 1, "another entry");
    }
    Require(walk.status() ? count == terms.size() : is_damaged, "entries are missing");
  }
}

}  // namespace

// As `parallax import` reads it, and as OPENROWSET does, with options that its size picks.
void FuzzTextFile(std::string_view input) {
  Save(Scratch() / "text", input);
  CheckingSink sink;
  std::ignore = import::ReadFile(Scratch() / "text", {}, sink);

  static const auto formats = std::to_array<external::CsvFormat>({
      {},
      {.has_header = true},
      {.field_terminator = ",,", .row_terminator = ";\n", .escape = '\\'},
      {.field_terminator = ",", .quote = {}, .first_row = 2, .encoding = "windows-1252"},
  });
  const auto table =
      external::MakeCsvTable("text", {external::FileAt(InScratch(""), "text", input.size())},
                             formats[input.size() % formats.size()]);
  std::ignore = ReadTable(*table);
}

// The first byte says what it is.
void FuzzStoredFile(std::string_view input) {
  switch (input[0]) {
    case '{': return CheckCommit(input);
    case 'B': return CheckBitmap(input.substr(1));
    case 'S': return CheckSeals(input.substr(1));
    default: return CheckRun(input.substr(1));
  }
}

}  // namespace parallax::fuzz
