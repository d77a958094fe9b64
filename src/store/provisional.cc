#include "store/provisional.h"

#include <utility>

#include "document/parser.h"
#include "store/resource_id.h"

namespace parallax::store {
namespace {

// The etag is without its quotes, which JSON would escape.
std::string NameOf(const Container& container, const Stamp& stamp, bool is_rid) {
  if (is_rid) return ResourceId::Of(container, stamp.created).ToString();
  const std::string etag = Etag(stamp.sequence);
  return etag.substr(1, etag.size() - 2);
}

// So many characters are the same in every rid of a container, and in every etag.
constexpr std::size_t kCommonPrefix = 10;

}  // namespace

ProvisionalNames::ProvisionalNames(const Container& container, const Transaction& transaction)
    : container_(container) {
  for (const Transaction::Slot& slot : transaction.slots()) {
    if (!slot.written || !slot.document) continue;
    slots_by_name_.emplace(NameOf(container, slot.provisional, false), &slot);
    if (slot.provisional.created != slot.read_created) {
      slots_by_name_.emplace(NameOf(container, slot.provisional, true), &slot);
    }
  }
}

std::vector<ProvisionalNames::Mention> ProvisionalNames::FindIn(std::string_view text) const {
  std::vector<Mention> mentions;
  for (const bool is_rid : {false, true}) {
    const std::string example = NameOf(container_, {.sequence = 1, .created = 1}, is_rid);
    const std::string_view prefix = std::string_view(example).substr(0, kCommonPrefix);
    for (std::size_t at = text.find(prefix); at != text.npos; at = text.find(prefix, at + 1)) {
      const auto found = slots_by_name_.find(text.substr(at, example.size()));
      if (found != slots_by_name_.end()) mentions.emplace_back(at, found->second, is_rid);
    }
  }
  return mentions;
}

void ProvisionalNames::Overwrite(const Container& container, const std::vector<Mention>& mentions,
                                 std::string& text) {
  for (const auto& [offset, slot, is_rid] : mentions) {
    const std::string name = NameOf(container, slot->Settle(slot->provisional), is_rid);
    text.replace(offset, name.size(), name);
  }
}

Status ProvisionalNames::CorrectOnCommit(Transaction& transaction) const {
  for (const Transaction::Slot& slot : transaction.slots()) {
    if (!slot.written || !slot.document) continue;
    std::vector<Mention> mentions = FindIn(slot.document->body);
    if (mentions.empty()) continue;
    if (!FindIn(slot.key.bytes).empty()) {
      return Fail(ErrorCode::kUnsupported,
                  "an id made from the _rid or _etag that the same transaction gave a document is "
                  "not supported");
    }
    for (const UniqueKey& key : container_.settings.unique_keys) {
      thread_local document::Parser parser;
      ASSIGN_OR_RETURN(const document::Value* document, parser.ParseObject(slot.document->body));
      if (FindIn(key.ValuesOf(*document)).empty()) continue;
      return Fail(ErrorCode::kUnsupported,
                  "a unique key that holds the _rid or _etag that the same transaction gave a "
                  "document is not supported");
    }
    transaction.Amend(slot.key,
                      std::bind_front(Overwrite, std::cref(container_), std::move(mentions)));
  }
  return {};
}

}  // namespace parallax::store
