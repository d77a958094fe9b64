#include "backup/restore.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "backup/backup.h"
#include "backup/restored_jobs.h"
#include "backup/snapshots.h"
#include "backup/spark_tables.h"
#include "base/format.h"
#include "lake/lake_folder.h"
#include "lake/table_image.h"
#include "store/replication.h"

namespace parallax::backup {
namespace {

// These describe files, or backups, and so stay as the backup has them while writes are replayed.
constexpr auto kFixedNotes =
    std::to_array<std::string_view>({"lake/", "flow/sink/", kSeriesNotePrefix});

// A backup, and the writes that lead on from it.
struct Course {
  Backup start;
  Timestamp until;
  std::vector<Piece> writes;
};

Result<Course> FindTime(const Series& series, Timestamp time) {
  std::optional<Backup> start;
  std::string damage;  // Of a manifest that might have served.
  const auto unreachable = [&](const std::string& reason) {
    return Fail(ErrorCode::kExpired, "{:%FT%T}Z cannot be reached: {}", time,
                damage.empty() ? reason : damage);
  };
  for (const std::int64_t number : series.numbers()) {
    Result<Manifest> manifest = series.ReadManifest(number);
    if (!manifest) {
      damage = manifest.error().message;
    } else if (manifest->image.time == time) {
      return Course{{number, *std::move(manifest)}, time};
    } else if (manifest->image.time < time) {
      start = Backup{number, *std::move(manifest)};
      damage.clear();
    } else if (!start) {
      return unreachable(Formatted("the first backup is of {:%FT%T}Z", manifest->image.time));
    } else if (manifest->follows != start->manifest.id) {
      return unreachable(Formatted(
          "the writes between backup {} ({:%FT%T}Z) and backup {} ({:%FT%T}Z) were not kept, so "
          "restore one of those",
          start->number, start->manifest.image.time, number, manifest->image.time));
    } else {
      return Course{*std::move(start), time, std::move(manifest->writes)};
    }
  }
  return unreachable(Formatted(
      "the last backup is of {:%FT%T}Z; if the server is still there, take another backup first",
      start ? start->manifest.image.time : Timestamp()));
}

Result<Course> FindCourse(const Series& series, const Point& point) {
  const std::vector<std::int64_t>& numbers = series.numbers();
  if (numbers.empty())
    return Fail(ErrorCode::kNotFound, "{} has no backups", series.folder().string());
  if (const auto* time = std::get_if<Timestamp>(&point)) return FindTime(series, *time);
  const auto* chosen = std::get_if<std::int64_t>(&point);
  const std::int64_t number = chosen != nullptr ? *chosen : numbers.back();
  if (!std::ranges::contains(numbers, number)) {
    return Fail(ErrorCode::kNotFound, "there is no backup {}: the first is {}, and the last {}",
                number, numbers.front(), numbers.back());
  }
  ASSIGN_OR_RETURN(Manifest manifest, series.ReadManifest(number));
  const Timestamp time = manifest.image.time;
  return Course{{number, std::move(manifest)}, time};
}

using PieceReader = std::function<Result<std::string>(std::size_t file, std::size_t piece)>;

Status LayOutFiles(const Manifest& manifest, const PieceReader& read, Site& site,
                   const Progress& progress) {
  const std::uint64_t total = manifest.CountBytes();
  std::uint64_t done = 0;
  for (std::size_t index = 0; index < manifest.files.size(); ++index) {
    const File& file = manifest.files[index];
    const Status written = site.Write(file.path, [&](WritableFile& out) -> Status {
      for (std::size_t piece = 0; piece < file.CountPieces(); ++piece) {
        ASSIGN_OR_RETURN(const std::string bytes, read(index, piece));
        RETURN_IF_ERROR(out.Append(bytes));
        if (progress) progress(done += bytes.size(), total);
      }
      return {};
    });
    if (!written) return WithContext(Formatted("cannot restore {}", file.path), written.error());
  }
  return {};
}

Status AttachLake(store::Store& store, const Manifest& manifest, Site& site) {
  RETURN_IF_ERROR(lake::ExpectTables(store, manifest.tables));
  ASSIGN_OR_RETURN(const auto identity, lake::ClaimNewLake(store, site.lake_location()));
  return site.Write(Formatted("{}/{}", kLakeFolder, identity.first),
                    [&](WritableFile& file) { return file.Append(identity.second); });
}

// Brings the store from the backup to the end of its course.
Result<JobPlaces> RollForward(const Series& series, const Course& course,
                              const store::StoreOptions& options) {
  ASSIGN_OR_RETURN(JobPlaces places, store::Store::Open(options).and_then([](const auto& store) {
    return JobPlaces::Read(*store);
  }));
  ASSIGN_OR_RETURN(const auto editor, store::ImageEditor::Open(options.folder));
  for (const Piece& piece : course.writes) {
    const Result<bool> wants_more =
        series.ReadPiece(piece).and_then(DecompressWrites).and_then([&](const std::string& writes) {
          return editor->Replay(writes, course.until, kFixedNotes);
        });
    if (!wants_more) return WithContext("cannot replay the writes", wants_more.error());
    if (!*wants_more) break;
  }
  return places;
}

// Gives the sequence of the fork. Any write before this would take one from the undone history.
Result<store::Sequence> ForkHistory(const store::StoreOptions& options) {
  ASSIGN_OR_RETURN(const auto store, store::Store::Open(options));
  const store::Sequence sequence = store->committed();
  return store->replication().BeginEpoch().transform([&] { return sequence; });
}

}  // namespace

Result<Restored> Restore(const Series& series, const Point& point, const Destination& destination,
                         const Progress& progress) {
  ASSIGN_OR_RETURN(const Course course, FindCourse(series, point));
  const Manifest& manifest = course.start.manifest;
  ASSIGN_OR_RETURN(const auto site, Site::Claim(destination));
  const auto read = [&](std::size_t file, std::size_t piece) -> Result<std::string> {
    const std::vector<Piece>& pieces = manifest.files[file].pieces;
    if (piece >= pieces.size()) return Fail(ErrorCode::kCorruption, "the manifest lacks a piece");
    return series.ReadPiece(pieces[piece]);
  };
  RETURN_IF_ERROR(LayOutFiles(manifest, read, *site, progress));

  const store::StoreOptions options{.folder = site->data() / kStoreFolder};
  RETURN_IF_ERROR(store::ImageEditor::Open(options.folder).and_then([](const auto& editor) {
    return editor->CheckFiles();
  }));
  std::optional<JobPlaces> places;
  if (!course.writes.empty()) {
    ASSIGN_OR_RETURN(places, RollForward(series, course, options));
    // It has the loads that flows had under way at the backup.
    RETURN_IF_ERROR(FileSystem::Local().Remove(site->data() / kSpoolFolder));
  }
  Restored restored{.number = course.start.number, .time = course.until};
  ASSIGN_OR_RETURN(restored.sequence, ForkHistory(options));

  ASSIGN_OR_RETURN(auto store, store::Store::Open(options));
  if (places) RETURN_IF_ERROR(places->ReturnTo(*store));
  ASSIGN_OR_RETURN(restored.paused_jobs, PauseOutwardJobs(*store));
  RETURN_IF_ERROR(AttachLake(*store, manifest, *site));
  RETURN_IF_ERROR(MoveSparkTables(*store, manifest.warehouse,
                                  Formatted("{}/{}", site->lake_location(), kWarehouseFolder)));
  store.reset();
  RETURN_IF_ERROR(site->Finish());
  return restored;
}

Result<Restored> Seed(const Send& server, const Destination& destination,
                      const std::function<Status(const store::StoreOptions&)>& adopt) {
  ASSIGN_OR_RETURN(const auto site, Site::Claim(destination));
  ASSIGN_OR_RETURN(auto snapshot, RemoteSnapshot::Begin(server));
  const Manifest manifest = snapshot->manifest();
  RETURN_IF_ERROR(LayOutFiles(manifest, std::bind_front(&RemoteSnapshot::ReadPiece, snapshot.get()),
                              *site, nullptr));
  snapshot.reset();

  const store::StoreOptions options{.folder = site->data() / kStoreFolder};
  RETURN_IF_ERROR(adopt(options));
  ASSIGN_OR_RETURN(auto store, store::Store::Open(options));
  RETURN_IF_ERROR(AttachLake(*store, manifest, *site));
  store.reset();
  RETURN_IF_ERROR(site->Finish());
  return Restored{.sequence = manifest.image.sequence, .time = manifest.image.time};
}

}  // namespace parallax::backup
