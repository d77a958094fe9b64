#include "mongo/change_event.h"

#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/encoding.h"
#include "document/bson_builder.h"
#include "feed/versions.h"
#include "lang/mongo/errors.h"
#include "mongo/collections.h"

namespace parallax::mongo {
namespace {

constexpr std::size_t kTokenBytes = sizeof(store::Sequence) + 1 + sizeof(store::ContainerId);

// What turns one version of a document into the next. The log has the two and not the operators, so
// this may go deeper than they did: `$set: {a: {b: 2, c: 1}}` can come out as "a.b".
class UpdateDescription {
 public:
  // False, with nothing added, if setting and removing the members of `before` cannot give `after`.
  bool AddMembers(bson::Value before, bson::Value after, const std::string& path) {
    // The fields that stay must keep their order, and new ones come last.
    std::unordered_map<std::string_view, std::pair<std::size_t, bson::Value>> old;
    for (const auto& [name, value] : before) {
      if (!old.try_emplace(name, old.size() + 1, value).second || IsAmbiguous(name, path))
        return false;
    }
    std::vector<std::pair<bson::Field, bson::Value>> changed;
    std::size_t last = 0;
    for (const bson::Field& field : after) {
      const auto was = old.extract(field.name);
      const std::size_t position = was ? was.mapped().first : kNew;
      if (position < std::exchange(last, position) || IsAmbiguous(field.name, path)) return false;
      const bson::Value value = was ? was.mapped().second : bson::Value();
      if (!bson::Identical(value, field.value)) changed.emplace_back(field, value);
    }
    if (after.is_array() && !old.empty()) return false;

    for (const bson::Field& field : before) {
      if (old.contains(field.name)) removed_.push_back(path + std::string(field.name));
    }
    for (const auto& [field, value] : changed) {
      std::string inner = path + std::string(field.name);
      const bool has_members = value.type() == field.value.type() && !value.empty();
      if (!has_members || !AddMembers(value, field.value, inner + '.'))
        updated_.emplace_back(std::move(inner), field.value);
    }
    return true;
  }

  void Write(bson::Builder& event) const {
    event.BeginObject("updateDescription").BeginObject("updatedFields");
    for (const auto& [path, value] : updated_) event.Add(path, value);
    event.End().BeginArray("removedFields");
    for (const std::string& path : removed_) event.Push(bson::Value::String(path));
    event.End().BeginArray("truncatedArrays").End().End();
  }

 private:
  static constexpr std::size_t kNew = -1;
  // Every path below repeats this one, so long ones would multiply the event's size.
  static constexpr std::size_t kLongestPath = 256;

  static bool IsAmbiguous(std::string_view name, const std::string& path) {
    return !path.empty() && (name.empty() || name.contains('.') || path.size() > kLongestPath);
  }

  std::vector<std::pair<std::string, bson::Value>> updated_;
  std::vector<std::string> removed_;
};

void BeginEvent(bson::Builder& event, std::string_view operation, Timestamp time,
                const StreamPosition& position) {
  event.Add("_id", bson::Value::Object(position.ToToken())).String("operationType", operation);
  event.Add("clusterTime", ClusterTimeOf(time, position.sequence));
  event.Add("wallTime", bson::Value::Date(time.time_since_epoch().count()));
}

}  // namespace

Result<StreamPosition> StreamPosition::Parse(bson::Value token) {
  using lang::mongo::Code;
  if (!token["_data"].is_string())
    return lang::mongo::Refuse(Code{40647}, "a resume token is an object with the text `_data`");
  const std::string bytes = DecodeHex(token["_data"].string()).value_or("");
  const auto step = static_cast<Step>(bytes.size() == kTokenBytes ? bytes[sizeof sequence] : -1);
  if (step > Step::kPastAll) {
    return lang::mongo::Refuse(Code::kFailedToParse, "{} is not a resume token from this server",
                               bson::Describe(token));
  }
  return StreamPosition{LoadBigEndian<store::Sequence>(bytes), step,
                        LoadBigEndian<store::ContainerId>(bytes.substr(sizeof sequence + 1))};
}

// Tokens sort as their events do.
std::string StreamPosition::ToToken() const {
  std::string bytes;
  AppendBigEndian(bytes, sequence);
  AppendBigEndian(bytes, std::to_underlying(step));
  AppendBigEndian(bytes, collection);
  std::string token;
  bson::Builder(token).String("_data", EncodeHex(bytes)).Finish();
  return token;
}

Result<std::string> ChangeEvent(const store::Store& store, const store::Container& collection,
                                const store::Change& change, const StreamPosition& position,
                                EventImages images) {
  std::optional<store::Document> previous;
  if (change.previous != 0 && (change.is_removal() || change.is_update || images.before)) {
    ASSIGN_OR_RETURN(previous, feed::ReadPrevious(store, collection.id, change));
    if (!previous) return Fail(ErrorCode::kExpired, "a version has been trimmed");
  }
  const bson::Value before = previous ? DocumentOf(previous->body) : bson::Value();
  const bson::Value after = change.is_removal() ? bson::Value() : DocumentOf(change.body);
  UpdateDescription update;
  const bool is_update = change.is_update && update.AddMembers(before, after, "");
  const std::string_view write = change.previous == 0 ? "insert" : is_update ? "update" : "replace";

  std::string bytes;
  bson::Builder event(bytes);
  BeginEvent(event, change.is_removal() ? "delete" : write, change.log_time, position);
  if (is_update && images.latest) {
    ASSIGN_OR_RETURN(const auto latest,
                     store.Read(collection.id, {.bytes = std::string(change.key)}));
    event.Add("fullDocument", latest ? DocumentOf(latest->body) : bson::Value::Null());
  } else if (!is_update || images.after) {
    event.Add("fullDocument", after);
  }
  event.BeginObject("ns").String("db", collection.database_name).String("coll", collection.name);
  event.End().BeginObject("documentKey").Add("_id", (after.exists() ? after : before)["_id"]).End();
  if (is_update) update.Write(event);
  if (images.before) event.Add("fullDocumentBeforeChange", before);
  event.Finish();
  return bytes;
}

std::string DropEvent(const store::Container& dropped, const StreamPosition& position) {
  using enum StreamPosition::Step;
  const std::string_view drop = position.step == kChange ? "drop" : "dropDatabase";
  std::string bytes;
  bson::Builder event(bytes);
  BeginEvent(event, position.step == kInvalidate ? "invalidate" : drop, dropped.modified, position);
  if (position.step != kInvalidate) {
    event.BeginObject("ns").String("db", dropped.database_name);
    if (position.step == kChange) event.String("coll", dropped.name);
    event.End();
  }
  event.Finish();
  return bytes;
}

}  // namespace parallax::mongo
