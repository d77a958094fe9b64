#include "lang/mongo/sort.h"

#include <algorithm>
#include <compare>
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

bool ComesFirst(std::span<const Sort::Term> terms, std::span<const TermPlace> a,
                std::span<const TermPlace> b) {
  for (std::size_t i = 0; i < terms.size(); ++i) {
    // A value outside the array is the same for each element, and may be long.
    const std::string_view bytes = a[i].value.bytes();
    if (!bytes.empty() && bytes.data() == b[i].value.bytes().data()) continue;
    const std::weak_ordering order = bson::Compare(a[i].value, b[i].value);
    if (std::is_neq(order)) return std::is_lt(order) != terms[i].descending;
  }
  return false;
}

// Finds the choice of elements that sorts first. Terms that go through one array take the same
// element of it, as in a compound index.
Status FindLeastKey(std::span<const Sort::Term> terms, std::vector<TermPlace> places,
                    std::vector<TermPlace>& least) {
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
    if (least.empty() || ComesFirst(terms, places, least)) least = std::move(places);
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
    RETURN_IF_ERROR(IsDescending(order.At(0)));
    return sort;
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
  const auto has_room = [&] { return out.size() - start <= kMostValueBytes; };
  const bool is_simple = std::ranges::all_of(terms(), [&](const Term& term) {
    TermPlace place{document, term.path};
    place.Advance();
    if (place.is_settled) AppendTermKey(out, place.value, term.descending);
    return place.is_settled && has_room();
  });
  if (is_simple) return {};
  out.resize(start);
  std::vector<TermPlace> places;
  for (const Term& term : terms()) places.push_back({document, term.path});
  std::vector<TermPlace> least;
  RETURN_IF_ERROR(FindLeastKey(terms(), std::move(places), least));
  for (std::size_t i = 0; i < least.size() && has_room(); ++i)
    AppendTermKey(out, least[i].value, terms()[i].descending);
  if (has_room()) return {};
  return Refuse(Code::kExceededMemoryLimit, "A document's keys in a sort take more than {} MiB",
                kMostValueBytes / limits::kMebibyte);
}

StreamPtr Sort::Apply(StreamPtr input, std::int64_t limit,
                      const std::filesystem::path& spill_folder) const {
  return SortedBy(
      std::move(input), limit, spill_folder,
      [sort = *this](std::string& key, Value document) { return sort.AppendKey(key, document); });
}

StreamPtr SortedBy(StreamPtr input, std::int64_t limit, const std::filesystem::path& spill_folder,
                   std::function<Status(std::string& key, Value document)> append_key) {
  auto fill = [input = std::move(input), append_key = std::move(append_key)](Sorter& sorter) {
    std::string key;
    return Drain(*input, [&](Value document) -> Status {
      key.clear();
      RETURN_IF_ERROR(append_key(key, document));
      return sorter.Add(key, document.bytes());
    });
  };
  return Sorted(std::move(fill), limit, spill_folder);
}

}  // namespace parallax::lang::mongo
