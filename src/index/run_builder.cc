#include "index/run_builder.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "index/run_writer.h"
#include "lang/nosql/value.h"
#include "store/item.h"

namespace parallax::index {

using document::Type;
using document::Value;
using lang::nosql::AppendSortKey;

Status RunBuilder::Add(const store::Change& change) {
  if (change.previous > stretch_.after) {
    // In a trimmed log, it may not be there.
    const auto found = std::ranges::lower_bound(versions_, change.previous, {}, &Version::version);
    if (found != versions_.end() && found->version == change.previous) found->is_dead = true;
  } else if (change.previous != 0) {
    stretch_.kills.add(change.previous);
  }
  if (change.body.empty()) return {};

  versions_.emplace_back(change.stamp.sequence, RankOf(change.key));
  created_ = change.stamp.created;
  BeginTerm(kDirectory);
  AppendBigEndian(terms_, change.stamp.sequence);
  terms_ += change.key;
  EndTerm();

  if (document::IsBson(change.body)) {
    AddBson(bson::Value::Object(change.body));
    return {};
  }
  thread_local document::Parser parser;
  ASSIGN_OR_RETURN(const Value* document, parser.ParseObject(change.body));
  std::string timestamp;
  AppendSortKey(timestamp, lang::nosql::Value::Integer(store::EpochSeconds(change.stamp.time)));
  BeginTerm(PropertyId(kRoot, kTimestampProperty));
  terms_ += timestamp;
  EndTerm();

  AddMembers(*document, kRoot, policy_.root());
  for (std::size_t i = 0; i < policy_.composites().size(); ++i)
    AddComposite(i, *document, timestamp);
  return {};
}

void RunBuilder::AddBson(bson::Value document) {
  const CollectionTerms::Visitor add = [this](PathId path, std::string_view rest) {
    BeginTerm(path);
    terms_ += rest;
    EndTerm();
  };
  for (const CollectionTerms& index : policy_.collection_indexes()) index.Visit(document, add);
}

void RunBuilder::AddMembers(const Value& parent, PathId path, const Policy::Place& place) {
  const bool is_array = parent.is(Type::kArray);
  const PathId element = is_array ? ElementId(path) : 0;
  for (const Value& member : parent) {
    const Policy::Place inner = is_array ? place.Element() : place.Property(member.key());
    if (!inner.is_included() && !inner.includes_any_below()) continue;
    const PathId id = is_array ? element : PropertyId(path, member.key());
    // An array or an object has a term only so that ORDER BY finds it, and that sorts no elements.
    const bool is_primitive = !member.is(Type::kArray) && !member.is(Type::kObject);
    if (inner.is_included() && (is_primitive || !is_array)) {
      BeginTerm(id);
      AppendSortKey(terms_, member);
      EndTerm();
    }
    if (!member.empty()) AddMembers(member, id, inner);
  }
}

void RunBuilder::AddComposite(std::size_t number, const Value& document,
                              std::string_view timestamp) {
  BeginTerm(CompositeId(number));
  for (const auto& [path, is_flipped] : policy_.composites()[number]) {
    const std::size_t start = terms_.size();
    if (path.size() == 1 && path.front().property == kTimestampProperty) {
      terms_ += timestamp;
    } else {
      AppendSortKey(terms_, lang::nosql::ValueAt(document, path));
    }
    if (is_flipped) lang::nosql::FlipBits(terms_, start);
  }
  EndTerm();
}

void RunBuilder::BeginTerm(PathId path) {
  entries_.push_back({.created = created_,
                      .start = terms_.size(),
                      .version = static_cast<std::uint32_t>(versions_.size() - 1)});
  AppendBigEndian(terms_, path);
}

void RunBuilder::EndTerm() {
  Unsorted& entry = entries_.back();
  const std::string_view term = std::string_view(terms_).substr(entry.start);
  entry.size = PathOf(term) == kDirectory ? term.size() : std::min(term.size(), kTermBytes);
  std::memcpy(entry.head.data(), term.data(), std::min(term.size(), sizeof entry.head));
  for (std::uint64_t& number : entry.head) number = std::byteswap(number);
  if (entry.size < term.size()) terms_.resize(entry.start + entry.size);
}

Result<RunPointer> RunBuilder::Finish(Sequence through) && {
  std::erase_if(entries_, [&](const Unsorted& entry) { return versions_[entry.version].is_dead; });
  std::ranges::sort(entries_, [&](const Unsorted& a, const Unsorted& b) {
    for (std::size_t i = 0; i < a.head.size(); ++i) {
      if (a.head[i] != b.head[i]) return a.head[i] < b.head[i];
    }
    if (a.size <= sizeof a.head) return a.created < b.created;  // No term starts another.
    return Entry{TermOf(a), a.created} < Entry{TermOf(b), b.created};
  });
  RunWriter writer;
  Entry last;
  for (const Unsorted& each : entries_) {
    const Version& version = versions_[each.version];
    const Entry entry{TermOf(each), each.created, version.version, version.rank};
    // An array may hold a value twice.
    if (entry.version != last.version || entry.term != last.term) writer.Add(entry);
    last = entry;
  }
  stretch_.through = through;
  return std::move(writer).FinishInMemory(stretch_);
}

}  // namespace parallax::index
