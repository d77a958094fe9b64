#include "lang/mongo/sort.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "lang/mongo/parameters.h"
#include "lang/mongo/path_walk.h"
#include "lang/mongo/sorter.h"

namespace parallax::lang::mongo {

struct Sort::Terms {
  std::string order;
  std::vector<Term> list;
};

namespace {

constexpr std::size_t kMostSortTerms = 32;

// How far one term has got along its path.
struct TermPlace {
  Value value;
  Steps rest;
  bool is_settled = false;

  // Goes on until it comes to an array that it must open, or else is settled.
  void Advance() {
    while (!is_settled && !rest.empty() && (value.is_object() || HasPosition())) {
      const bool was_array = value.is_array();
      value = value[rest.front()];
      rest = rest.subspan(1);
      is_settled = was_array && rest.empty() && !value.empty();
    }
    if (value.is_array()) return;
    value = rest.empty() ? OrNull(value) : Value::Null();
    rest = {};
    is_settled = true;
  }

  bool HasPosition() const { return value.is_array() && value[rest.front()].exists(); }

  // An element that is itself an array is not opened. A missing one stands for an empty array.
  TermPlace Enter(Value element) const {
    if (rest.empty())
      return {element.exists() ? element : Value::Marker(Type::kUndefined), {}, true};
    return {element.is_object() ? element : Value(), rest};
  }
};

void AppendTermKey(std::string& out, Value value, bool descending) {
  const std::size_t start = out.size();
  bson::AppendKey(out, value);
  if (!descending) return;
  for (char& byte : std::span(out).subspan(start)) byte = static_cast<char>(~byte);
}

// Finds the least key that any choice of elements gives. Terms that go through one array take the
// same element of it, as in a compound index.
Status FindLeastKey(std::span<const Sort::Term> terms, std::vector<TermPlace> places,
                    std::optional<std::string>& least) {
  Value array;
  for (TermPlace& place : places) {
    place.Advance();
    if (place.is_settled) continue;
    if (array.exists() && array.bytes().data() != place.value.bytes().data()) {
      return Refuse(Code::kBadValue, "Cannot sort with keys that are parallel arrays");
    }
    array = place.value;
  }
  if (!array.exists()) {
    std::string key;
    for (std::size_t i = 0; i < terms.size(); ++i)
      AppendTermKey(key, places[i].value, terms[i].descending);
    if (!least || key < *least) least = std::move(key);
    return {};
  }
  for (const Value element : array.empty() ? std::vector{Value()} : Elements(array)) {
    std::vector<TermPlace> inner = places;
    for (TermPlace& place : inner) {
      if (!place.is_settled) place = place.Enter(element);
    }
    RETURN_IF_ERROR(FindLeastKey(terms, std::move(inner), least));
  }
  return {};
}

Result<bool> IsDescending(Value direction) {
  if (direction.is_object()) {
    if (FirstName(direction) == "$meta") return Unsupported("Sorting by $meta");
    return Needs(17312, "A sort", "1 or -1", direction);
  }
  if (!direction.is_number()) return Needs(15974, "A sort", "1 or -1", direction);
  const std::int64_t sign = Truncated(direction).value_or(0);
  if (sign != 1 && sign != -1) return Needs(15975, "A sort", "1 or -1", direction);
  return sign < 0;
}

}  // namespace

Result<Sort> Sort::Parse(Value order) {
  Sort sort;
  if (order.exists() && !order.is_object()) return Needs(14, "A sort", "an object", order);
  if (order.empty()) return sort;
  if (order.size() == 1 && order["$natural"].exists()) {
    // Documents lie in the order of their ids.
    ASSIGN_OR_RETURN(const bool is_reversed, IsDescending(order.At(0)));
    std::string by_id;
    return is_reversed ? Parse(Builder(by_id).Int32("_id", -1).Finish()) : sort;
  }
  const auto terms = std::make_shared<Terms>(std::string(order.bytes()));
  for (const auto& [dotted, direction] : Value::Object(terms->order)) {
    ASSIGN_OR_RETURN(const bool descending, IsDescending(direction));
    ASSIGN_OR_RETURN(Path path, ParseFieldPath(dotted));
    if (terms->list.size() == kMostSortTerms) {
      return Refuse(Code{13103}, "A sort has more than {} keys", kMostSortTerms);
    }
    terms->list.push_back({dotted, std::move(path), descending});
  }
  sort.terms_ = terms;
  return sort;
}

std::span<const Sort::Term> Sort::terms() const {
  return terms_ != nullptr ? std::span(terms_->list) : std::span<const Term>();
}

Status Sort::AppendKey(std::string& out, Value document) const {
  const std::size_t start = out.size();
  const bool has_no_array = std::ranges::all_of(terms(), [&](const Term& term) {
    TermPlace place{document, term.path};
    place.Advance();
    if (place.is_settled) AppendTermKey(out, place.value, term.descending);
    return place.is_settled;
  });
  if (has_no_array) return {};

  std::vector<TermPlace> places;
  for (const Term& term : terms()) places.push_back({document, term.path});
  std::optional<std::string> least;
  RETURN_IF_ERROR(FindLeastKey(terms(), std::move(places), least));
  out.replace(start, std::string::npos, *least);
  return {};
}

StreamPtr Sort::Apply(StreamPtr input, std::int64_t limit,
                      std::filesystem::path spill_folder) const {
  return SortedBy(
      std::move(input), limit, std::move(spill_folder),
      [sort = *this](std::string& key, Value document) { return sort.AppendKey(key, document); });
}

StreamPtr SortedBy(StreamPtr input, std::int64_t limit, std::filesystem::path spill_folder,
                   std::function<Status(std::string& key, Value document)> append_key) {
  return StreamFrom([input = std::move(input), append_key = std::move(append_key),
                     sorter = std::make_unique<Sorter>(std::move(spill_folder),
                                                       limit)]() mutable -> Result<Value> {
    if (input != nullptr) {
      std::string key;
      RETURN_IF_ERROR(Drain(*std::exchange(input, nullptr), [&](Value document) -> Status {
        key.clear();
        RETURN_IF_ERROR(append_key(key, document));
        return sorter->Add(key, document.bytes());
      }));
    }
    ASSIGN_OR_RETURN(const auto record, sorter->Next());
    return record ? Value::Object(record->payload) : Value();
  });
}

}  // namespace parallax::lang::mongo
