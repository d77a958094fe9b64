#include "spark/scan.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <arrow/array.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>

#include "base/encoding.h"
#include "base/limits.h"
#include "base/memory.h"
#include "document/json_writer.h"
#include "lake/archive.h"
#include "lake/arrow_bridge.h"
#include "lake/delta_state.h"
#include "lake/live_rows.h"
#include "lake/segment.h"
#include "lake/table_version.h"
#include "spark/columns.h"
#include "spark/filter.h"

namespace parallax::spark {
namespace {

using lake::FromArrow;
using lake::LivePart;

// As in Spark's own planning of files: what opening one costs, in bytes that could have been read.
constexpr std::int64_t kOpeningBytes = 4 * limits::kMebibyte;
constexpr std::uint32_t kPageRows = 64 * 1024;
constexpr std::int64_t kPageBytes = 16 * limits::kMebibyte;

struct Piece {
  std::size_t part = 0;
  LivePart live;
  bool is_file = false;  // One whose columns have the snapshot's types.
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  std::int64_t bytes = 0;
};

Result<LivePart> VisibleRows(const lake::Snapshot& snapshot, std::size_t part) {
  LivePart live = snapshot.version->parts[part];
  if (snapshot.oldest_visible_second > 0) {
    RETURN_IF_ERROR(lake::KillOlderThan({&live, 1}, snapshot.oldest_visible_second));
  }
  return live;
}

Result<std::vector<Piece>> ChooseParts(const lake::Snapshot& snapshot, const Filter& filter) {
  const lake::TableVersion& table = *snapshot.version;
  std::vector<Piece> pieces;
  for (std::size_t i = 0; i < table.parts.size(); ++i) {
    const lake::Segment* segment = i < table.segment_count ? &table.parts[i].segment() : nullptr;
    if (segment && !filter.MayPass(std::bind_front(&lake::Segment::KnownBounds, segment))) continue;
    ASSIGN_OR_RETURN(const LivePart live, VisibleRows(snapshot, i));
    if (live.live_rows() == 0) continue;
    bool is_narrower = false;
    if (segment && !table.tail().empty()) {  // The files of a commit agree with its schema.
      ASSIGN_OR_RETURN(is_narrower, segment->IsNarrowerThan(*snapshot.schema));
    }
    pieces.emplace_back(i, live, segment && !is_narrower, 0, live.part->extent().rows,
                        segment ? segment->file().bytes : 0);
  }
  return pieces;
}

// Into pieces that are as even as its blocks allow.
Status CutUp(const Piece& whole, std::int64_t most_bytes, std::vector<Piece>& pieces) {
  if (whole.bytes <= most_bytes) {
    pieces.push_back(whole);
    return {};
  }
  ASSIGN_OR_RETURN(const std::vector<lake::Block> blocks, whole.live.part->Blocks());
  const std::int64_t count = std::min(1 + (whole.bytes - 1) / most_bytes, std::ssize(blocks));
  for (std::int64_t i = 0; i < count; ++i) {
    const lake::Block& last = blocks[(i + 1) * blocks.size() / count - 1];
    Piece& piece = pieces.emplace_back(whole);
    piece.from = blocks[i * blocks.size() / count].first_row;
    piece.to = last.first_row + last.rows;
    piece.bytes = whole.bytes / whole.to * (piece.to - piece.from);
  }
  return {};
}

// Gives the number of live rows.
std::int64_t WritePiece(document::JsonWriter& json, const Piece& piece) {
  const lake::Part::Extent& extent = piece.live.part->extent();
  json.BeginObject().Key("part").Integer(static_cast<std::int64_t>(piece.part));
  json.Key("firstSequence").Integer(static_cast<std::int64_t>(extent.first));
  json.Key("from").Integer(piece.from).Key("to").Integer(piece.to);
  roaring::Roaring dead;
  dead.addRange(piece.from, piece.to);
  dead &= *piece.live.dead;
  if (piece.is_file) {
    const lake::SegmentFile& file = piece.live.segment().file();
    json.Key("file").String(file.name).Key("bytes").Integer(file.bytes);
    json.Key("isWhole").Boolean(piece.to - piece.from == extent.rows);
    if (!dead.isEmpty()) {
      std::string bitmap(dead.getSizeInBytes(), '\0');
      dead.write(bitmap.data());
      json.Key("dead").String(EncodeBase64(bitmap));
    }
  }
  json.EndObject();
  return piece.to - piece.from - static_cast<std::int64_t>(dead.cardinality());
}

Result<std::string> ToStream(const lake::Batch& rows, std::uint32_t next) {
  const auto schema = arrow::schema(rows->type()->fields(),
                                    arrow::key_value_metadata({"next"}, {std::to_string(next)}));
  ASSIGN_OR_RETURN(const auto sink, FromArrow(arrow::io::BufferOutputStream::Create()));
  ASSIGN_OR_RETURN(const auto writer, FromArrow(arrow::ipc::MakeStreamWriter(sink, schema)));
  RETURN_IF_ERROR(FromArrow(
      writer->WriteRecordBatch(*arrow::RecordBatch::Make(schema, rows->length(), rows->fields()))));
  RETURN_IF_ERROR(FromArrow(writer->Close()));
  ASSIGN_OR_RETURN(const auto bytes, FromArrow(sink->Finish()));
  return bytes->ToString();
}

}  // namespace

Result<std::string> PlanScan(const lake::Snapshot& snapshot, const document::Value& request) {
  ASSIGN_OR_RETURN(const lake::Field columns, ChooseFields(*snapshot.schema, request["columns"]));
  ASSIGN_OR_RETURN(const std::vector<Piece> parts,
                   ChooseParts(snapshot, Filter(columns, request["filters"])));
  std::int64_t total_bytes = 0;
  for (const Piece& part : parts) total_bytes += part.bytes + kOpeningBytes;
  const std::int64_t share =
      total_bytes / std::max<std::int64_t>(request["parallelism"].integer(), 1);
  const std::int64_t task_bytes =
      std::clamp<std::int64_t>(request["taskBytes"].integer(), 1, std::max(share, kOpeningBytes));
  std::vector<Piece> pieces;
  for (const Piece& part : parts) RETURN_IF_ERROR(CutUp(part, task_bytes, pieces));
  std::ranges::stable_sort(pieces, std::greater(), &Piece::bytes);

  std::string body;
  document::JsonWriter json(body);
  json.BeginObject().Key("tasks").BeginArray();
  std::int64_t rows = 0;
  for (auto piece = pieces.begin(); piece != pieces.end();) {
    json.BeginArray();
    for (std::int64_t bytes = 0; piece != pieces.end(); ++piece) {
      if (bytes > 0 && bytes + piece->bytes > task_bytes) break;
      rows += WritePiece(json, *piece);
      bytes += piece->bytes + kOpeningBytes;
    }
    json.EndArray();
  }
  json.EndArray().Key("rows").Integer(rows);
  json.Key("storedColumns").Json(lake::SparkSchemaOf(columns)).EndObject();
  return body;
}

Result<std::string> ReadRows(const lake::Snapshot& snapshot, const document::Value& request) {
  ASSIGN_OR_RETURN(const lake::Field columns, ChooseFields(*snapshot.schema, request["columns"]));
  const document::Value& piece = request["piece"];
  const auto part = static_cast<std::size_t>(piece["part"].integer());
  const auto from = static_cast<std::uint64_t>(piece["from"].integer());
  const std::span parts(snapshot.version->parts);
  if (part >= parts.size() || from >= parts[part].part->extent().rows ||
      std::cmp_not_equal(parts[part].part->extent().first, piece["firstSequence"].integer())) {
    return Fail(ErrorCode::kInvalidArgument, "the snapshot has no such rows");
  }
  ASSIGN_OR_RETURN(const LivePart live, VisibleRows(snapshot, part));
  ASSIGN_OR_RETURN(const std::vector<lake::Block> blocks, live.part->Blocks());
  const lake::Block& block =
      *std::prev(std::ranges::upper_bound(blocks, from, {}, &lake::Block::first_row));
  const std::uint32_t end = block.first_row + block.rows;
  const bool may_pass = Filter(columns, request["filters"]).MayPass([&](lake::FieldPath path) {
    return live.part->BoundsOf(block, path).value_or(lake::Bounds());
  });
  for (std::uint32_t count = may_pass ? std::min<std::uint32_t>(end - from, kPageRows) : 0;;) {
    ASSIGN_OR_RETURN(const lake::Batch rows, lake::ReadLiveRows(live, block, from, count, columns));
    const std::int64_t bytes = lake::DecodedBytes(*rows);
    if (bytes <= kPageBytes || count <= 1) {
      RETURN_IF_ERROR(memory::CheckRoom("the page", bytes));
      return ToStream(rows, may_pass ? from + count : end);
    }
    count = std::max<std::int64_t>(count * kPageBytes / bytes * 3 / 4, 1);
  }
}

}  // namespace parallax::spark
