#include "jobs/trigger/dead_letters.h"

#include <array>
#include <vector>

#include "base/format.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "jobs/fields.h"
#include "store/item.h"

namespace parallax::jobs::trigger {
namespace {

using document::JsonWriter;

constexpr auto kFields = std::to_array<std::string_view>({"database", "container", "attempts"});

// As a string, JSON text at most doubles, so a piece fits in a document.
constexpr std::size_t kPieceBytes = limits::kDocumentBytes / 2 - 8 * limits::kKibibyte;

std::vector<std::string_view> CutIntoPieces(std::string_view utf8) {
  std::vector<std::string_view> pieces;
  while (!utf8.empty()) {
    std::size_t size = std::min(utf8.size(), kPieceBytes);
    while (size < utf8.size() && IsUtf8Continuation(utf8[size])) --size;
    pieces.push_back(utf8.substr(0, size));
    utf8.remove_prefix(size);
  }
  return pieces;
}

}  // namespace

Result<std::optional<DeadLetters>> DeadLetters::Of(store::Store& store,
                                                   const Definition& definition) {
  const document::Value& json = definition.json["deadLetter"];
  if (!json.exists()) return std::nullopt;
  RETURN_IF_ERROR(CheckFields(json, kFields, "'deadLetter'"));
  DeadLetters letters(store);
  letters.id_ = definition.id;
  letters.trigger_ = definition.name;
  const std::string_view source_database = definition.json["database"].string();
  const auto read = [&]() -> Status {
    ASSIGN_OR_RETURN(letters.database_, TextField(json, "database", source_database));
    ASSIGN_OR_RETURN(letters.container_, TextField(json, "container"));
    ASSIGN_OR_RETURN(const std::int64_t attempts, IntegerField(json, "attempts", 1, 1000, 10));
    letters.attempts_ = static_cast<int>(attempts);
    return {};
  };
  if (const Status status = read(); !status) return WithContext("in 'deadLetter'", status.error());
  if (letters.database_ == source_database &&
      letters.container_ == definition.json["container"].string()) {
    return Fail(ErrorCode::kInvalidArgument, "'deadLetter' cannot be the trigger's own source");
  }
  return letters;
}

Status DeadLetters::Create() const {
  const auto catalog = store_->catalog();
  ASSIGN_OR_RETURN(const store::Database* database, catalog->FindDatabase(database_));
  if (const auto found = database->containers.find(container_);
      found != database->containers.end()) {
    if (!found->second->settings.view) return {};
    return Fail(ErrorCode::kInvalidArgument, "'deadLetter' cannot be a view, which is read-only");
  }
  store::ContainerSettings settings;
  ASSIGN_OR_RETURN(settings.partitioning,
                   store::PartitionScheme::Make(store::PartitionScheme::Kind::kHashV2, {"/id"}));
  RETURN_IF_ERROR(store_->CreateContainer(database->id, container_, std::move(settings)));
  return {};
}

Status DeadLetters::Add(const Event& event, std::string_view reason) {
  RETURN_IF_ERROR(Create());
  ASSIGN_OR_RETURN(const auto container, store_->catalog()->FindContainer(database_, container_));
  const std::string id = Formatted("{}-{}", id_, event.change.stamp.sequence);
  document::Parser parser;
  std::vector<store::Item> items;
  const auto add_letter = [&](std::string_view letter_id, const auto& write_change) -> Status {
    std::string letter;
    JsonWriter json(letter);
    json.BeginObject().Key("id").String(letter_id).Key("trigger").String(trigger_);
    write_change(json.Key("reason").String(reason));
    json.EndObject();
    ASSIGN_OR_RETURN(const document::Value* parsed, parser.Parse(letter));
    ASSIGN_OR_RETURN(store::Item item, store::MakeItem(*container, *parsed));
    items.push_back(std::move(item));
    return {};
  };

  // A change that is too large or too deep to lie inside a document is kept as text.
  if (!add_letter(id, [&](JsonWriter& json) { json.Key("change").Json(event.change.body); })) {
    const std::vector<std::string_view> pieces = CutIntoPieces(event.change.body);
    for (std::int64_t part = 1; const std::string_view piece : pieces) {
      RETURN_IF_ERROR(add_letter(Formatted("{}-{}", id, part), [&](JsonWriter& json) {
        json.Key("part").Integer(part).Key("parts").Integer(std::ssize(pieces));
        json.Key("text").String(piece);
      }));
      ++part;
    }
  }
  RETURN_IF_ERROR(store_->TransactAndWait(container->id, [&](auto& transaction) -> Status {
    for (const store::Item& item : items) RETURN_IF_ERROR(transaction.Put(item.key, item.body));
    return {};
  }));
  ++*count_;
  return {};
}

}  // namespace parallax::jobs::trigger
