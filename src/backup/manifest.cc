#include "backup/manifest.h"

#include <algorithm>
#include <array>
#include <optional>

#include <arrow/util/compression.h>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/packing.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "lake/arrow_bridge.h"

namespace parallax::backup {
namespace {

using document::Value;

constexpr std::int64_t kManifestFormat = 1;
constexpr std::size_t kIdBytes = 16;
constexpr std::size_t kHashBytes = 32;
constexpr auto kTopFolders =
    std::to_array<std::string_view>({kStoreFolder, kLakeFolder, kSpoolFolder, "files", "copies"});

bool IsHexOf(std::string_view text, std::size_t bytes) {
  return text.size() == 2 * bytes && DecodeHex(text).has_value();
}

bool IsConfined(std::string_view path) {
  const std::vector<std::string_view> steps = Split(path, '/');
  return steps.size() > 1 && std::ranges::contains(kTopFolders, steps.front()) &&
         std::ranges::none_of(steps, [](std::string_view step) {
           return step.empty() || step == "." || step == ".." || step.contains('\0');
         });
}

void WritePieces(document::JsonWriter& json, const std::vector<Piece>& pieces) {
  json.BeginArray();
  for (const Piece& piece : pieces) {
    json.BeginObject().Key("sha256").String(piece.hash);
    json.Key("bytes").Integer(static_cast<std::int64_t>(piece.bytes)).EndObject();
  }
  json.EndArray();
}

Result<std::vector<Piece>> ReadPieces(const Value& json) {
  std::vector<Piece> pieces;
  for (const Value& piece : json) {
    if (!IsHexOf(piece["sha256"].string(), kHashBytes))
      return Fail(ErrorCode::kCorruption, "it has a malformed checksum");
    pieces.emplace_back(std::string(piece["sha256"].string()), piece["bytes"].integer());
  }
  return pieces;
}

// A name need not be UTF-8, so paths are percent-encoded, but for their slashes.
std::string EncodePath(std::string_view path) {
  std::string text;
  for (const std::string_view step : Split(path, '/'))
    text.append(text.empty() ? "" : "/").append(EncodePercent(step));
  return text;
}

Result<File> ReadFile(const Value& json) {
  File file{DecodePercent(json["path"].string()).value_or(""),
            static_cast<std::uint64_t>(json["bytes"].integer()), std::string(json["tag"].string())};
  if (!IsConfined(file.path) || json["bytes"].integer() < 0) {
    return Fail(ErrorCode::kCorruption, "it has the malformed file '{}'",
                Abbreviate(json["path"].string()));
  }
  ASSIGN_OR_RETURN(file.pieces, ReadPieces(json["pieces"]));
  return file;
}

Result<std::unique_ptr<arrow::util::Codec>> CodecOfWrites() {
  return lake::FromArrow(arrow::util::Codec::Create(arrow::Compression::ZSTD, 1));
}

const std::uint8_t* BytesOf(std::string_view text) {
  return reinterpret_cast<const std::uint8_t*>(text.data());
}

std::uint8_t* RoomIn(std::string& text) { return reinterpret_cast<std::uint8_t*>(text.data()); }

}  // namespace

Result<Manifest> Manifest::Decode(std::string_view text) {
  document::Parser parser;
  ASSIGN_OR_RETURN(const Value* parsed, parser.ParseObject(text));
  const Value& json = *parsed;
  if (json["format"].integer() != kManifestFormat) {
    return Fail(ErrorCode::kUnsupported, "it has format {}, and this program reads {}",
                json["format"].integer(), kManifestFormat);
  }
  Manifest manifest{.id = std::string(json["id"].string()),
                    .image = {static_cast<store::Sequence>(json["sequence"].integer()),
                              static_cast<std::uint64_t>(json["version"].integer()),
                              Timestamp(Timestamp::duration(json["time"].integer()))},
                    .warehouse = DecodePercent(json["warehouse"].string()).value_or(""),
                    .follows = std::string(json["follows"].string())};
  if (!IsId(manifest.id)) return Fail(ErrorCode::kCorruption, "it has a malformed id");
  for (const Value& table : json["tables"])
    manifest.tables[std::string(table.key())] = table.integer();
  for (const Value& file : json["files"]) {
    ASSIGN_OR_RETURN(manifest.files.emplace_back(), ReadFile(file));
  }
  ASSIGN_OR_RETURN(manifest.writes, ReadPieces(json["writes"]));
  return manifest;
}

std::string Manifest::Encode() const {
  std::string text;
  document::JsonWriter json(text);
  json.BeginObject().Key("format").Integer(kManifestFormat).Key("id").String(id);
  json.Key("sequence").Integer(static_cast<std::int64_t>(image.sequence));
  json.Key("version").Integer(static_cast<std::int64_t>(image.version));
  json.Key("time").Integer(image.time.time_since_epoch().count()).Key("tables").BeginObject();
  for (const auto& [name, version] : tables) json.Key(name).Integer(version);
  json.EndObject().Key("files").BeginArray();
  for (const File& file : files) {
    json.BeginObject().Key("path").String(EncodePath(file.path)).Key("tag").String(file.tag);
    json.Key("bytes").Integer(static_cast<std::int64_t>(file.bytes));
    WritePieces(json.Key("pieces"), file.pieces);
    json.EndObject();
  }
  json.EndArray().Key("warehouse").String(EncodePercent(warehouse)).Key("follows").String(follows);
  WritePieces(json.Key("writes"), writes);
  json.EndObject();
  return text;
}

std::uint64_t Manifest::CountBytes() const {
  std::uint64_t bytes = 0;
  for (const File& file : files) bytes += file.bytes;
  return bytes;
}

std::string NewId() { return AsciiLower(EncodeHex(RandomBytes(kIdBytes))); }
bool IsId(std::string_view text) { return IsHexOf(text, kIdBytes); }

Result<std::string> CompressWrites(std::string_view writes) {
  ASSIGN_OR_RETURN(const auto codec, CodecOfWrites());
  std::string out(codec->MaxCompressedLen(std::ssize(writes), BytesOf(writes)), '\0');
  ASSIGN_OR_RETURN(const std::int64_t bytes,
                   lake::FromArrow(codec->Compress(std::ssize(writes), BytesOf(writes),
                                                   std::ssize(out), RoomIn(out))));
  out.resize(bytes);
  return Packer().Number(std::ssize(writes)).Bytes(out).Finish();
}

Result<std::string> DecompressWrites(std::string_view piece) {
  constexpr std::int64_t kLargestWrite = std::int64_t{1} << 32;
  ASSIGN_OR_RETURN(const auto codec, CodecOfWrites());
  Unpacker fields(piece);
  const std::int64_t bytes = fields.Number();
  if (bytes < 0 || bytes > kLargestWrite)
    return Fail(ErrorCode::kCorruption, "a piece of the writes is malformed");
  std::string writes(bytes, '\0');
  const std::string_view packed = fields.Bytes();
  RETURN_IF_ERROR(lake::FromArrow(
      codec->Decompress(std::ssize(packed), BytesOf(packed), bytes, RoomIn(writes))));
  return writes;
}

}  // namespace parallax::backup
