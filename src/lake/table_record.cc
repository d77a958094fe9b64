#include "lake/table_record.h"

#include "document/json_writer.h"
#include "document/parser.h"

namespace parallax::lake {

Result<std::optional<TableFacts>> TableRecord::Read() const {
  ASSIGN_OR_RETURN(const std::optional<std::string> text, store_.ReadNote(note_));
  if (!text) return std::nullopt;
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* parsed, parser.ParseObject(*text));
  const document::Value& json = *parsed;
  return TableFacts{static_cast<store::ContainerId>(json["container"].integer()),
                    json["version"].integer(), json["oldestVersion"].integer(),
                    json["mayHoldArchive"].boolean(),
                    Timestamp(std::chrono::milliseconds(json["dropped"].integer()))};
}

Status TableRecord::Update(const std::function<void(TableFacts&)>& change) {
  const std::scoped_lock lock(update_mutex_);
  ASSIGN_OR_RETURN(const std::optional<TableFacts> before, Read());
  TableFacts facts = before.value_or(TableFacts());
  change(facts);
  if (facts == before) return {};
  std::string text;
  document::JsonWriter json(text);
  json.BeginObject().Key("container").Integer(facts.container);
  json.Key("version").Integer(facts.version).Key("oldestVersion").Integer(facts.oldest_version);
  json.Key("mayHoldArchive").Boolean(facts.may_hold_archive);
  json.Key("dropped").Integer(facts.dropped.time_since_epoch().count()).EndObject();
  return store_.WriteNote(note_, text);
}

}  // namespace parallax::lake
