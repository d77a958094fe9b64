#include "mongo/reader.h"

#include <array>
#include <memory>

#include "base/encoding.h"
#include "lang/mongo/sorter.h"

namespace parallax::mongo {

bool IsPlain(bson::Value object) {
  bool is_plain = true;
  for (const auto& [name, value] : object) {
    is_plain = is_plain && !name.starts_with('$') && !value.is_object() && !value.is_array() &&
               !value.is(bson::Type::kRegex);
  }
  return is_plain;
}

class Reader::Matches final : public lang::mongo::Stream {
 public:
  Matches(Reader& reader, lang::mongo::StreamPtr candidates, lang::mongo::Filter filter,
          std::int64_t limit)
      : reader_(reader),
        filter_(std::move(filter)),
        candidates_(std::move(candidates)),
        left_(limit == 0 ? -1 : limit) {}

  Result<bson::Value> Next() override {
    while (left_ != 0) {
      ASSIGN_OR_RETURN(const bson::Value document, candidates_->Next());
      if (!document.exists()) break;
      ++reader_.examined_;
      RETURN_IF_ERROR(reader_.Tick());
      if (!filter_.passes_all()) {
        ASSIGN_OR_RETURN(const bool matches, filter_.Matches(document));
        if (!matches) continue;
      }
      --left_;
      return document;
    }
    left_ = 0;
    return bson::Value();
  }

 private:
  Reader& reader_;
  const lang::mongo::Filter filter_;
  const lang::mongo::StreamPtr candidates_;
  std::int64_t left_;  // Negative if there is no limit.
};

Result<lang::mongo::StreamPtr> Reader::Find(CollectionPointer collection, const Search& search) {
  if (collection == nullptr) return lang::mongo::StreamOf({});
  if (search.hint["$natural"].is_number() && search.sort.empty()) {
    if (!plan_) plan_ = Plan();
    return InOrderOfInsertion(collection->id(), search);
  }
  ASSIGN_OR_RETURN(auto candidates, Candidates::Open(collections_, std::move(collection), search));
  const bool is_sorted = candidates->is_sorted();
  if (!plan_) {
    plan_ = {.method = candidates->method(), .is_sorted = is_sorted};
    if (candidates->index() != nullptr) plan_->index = *candidates->index();
  }
  auto matches = std::make_unique<Matches>(*this, std::move(candidates), search.filter,
                                           is_sorted ? search.limit : 0);
  if (is_sorted) return matches;
  return search.sort.Apply(std::move(matches), search.limit, spill_folder_);
}

lang::mongo::StreamPtr Reader::InOrderOfInsertion(store::ContainerId collection,
                                                  const Search& search) {
  auto fill = [this, collection, filter = search.filter,
               is_backward = search.hint["$natural"].number() < 0](lang::mongo::Sorter& sorter) {
    const auto add = [&](store::Sequence created, std::string_view body) -> Status {
      ++examined_;
      RETURN_IF_ERROR(Tick());
      ASSIGN_OR_RETURN(const bool matches, filter.Matches(DocumentOf(body)));
      std::string key;
      AppendBigEndian(key, is_backward ? ~created : created);
      return matches ? sorter.Add(key, body) : Status();
    };
    const store::Store& store = collections_.store();
    Status added;
    const Status scanned =
        store.Scan(collection, std::array{store::KeySpan()},
                   [&](std::string_view, const store::Stamp& stamp, std::string_view body) {
                     return (added = add(stamp.created, body)).has_value();
                   });
    if (!scanned || !added) return scanned ? added : scanned;
    // A scan of what has been erased finds nothing, which must not pass for the end.
    return store.EndOfLog(collection).transform([](const store::LogEnd&) {});
  };
  return lang::mongo::Sorted(std::move(fill), search.limit, spill_folder_);
}

Result<lang::mongo::StreamPtr> Reader::Find(std::string_view collection,
                                            const lang::mongo::Filter& filter,
                                            const lang::mongo::Sort& sort, std::int64_t limit) {
  ASSIGN_OR_RETURN(CollectionPointer found, collections_.Find(database_, collection));
  const bson::OwnedValue hint = std::exchange(hint_, {});
  return Find(std::move(found), {filter, sort, limit, hint.get()});
}

bool Reader::IsIndexed(std::string_view collection, std::string_view path) {
  const CollectionPointer found = collections_.Find(database_, collection).value_or(nullptr);
  return found != nullptr && found->IsIndexed(path);
}

}  // namespace parallax::mongo
