#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "index/indexes.h"
#include "lang/nosql/access.h"
#include "store/catalog.h"
#include "store/record.h"

// Where NoSQL queries get a container's documents. The arguments must outlive each source.
namespace parallax::index {

// Gives stored documents their system properties.
class ItemSource : public lang::nosql::DocumentSource {
 public:
  explicit ItemSource(const store::Container& container) : container_(container) {}

  void AppendDocument(std::string& out, const lang::nosql::Candidate& candidate) const override;

 protected:
  const store::Container& container() const { return container_; }

 private:
  const store::Container& container_;
};

// The documents in `scope`, narrowed down by their keys and then by the container's index.
class IndexedSource final : public ItemSource {
 public:
  IndexedSource(Indexes& indexes, const store::Container& container, store::KeySpan scope)
      : ItemSource(container), indexes_(indexes), scope_(std::move(scope)) {}

  Status Scan(const lang::nosql::Condition& condition, std::string_view from_key,
              const Visitor& visit) override;
  Status ScanInOrder(const lang::nosql::Condition& condition,
                     std::span<const lang::nosql::Ordering> order, std::string_view from_position,
                     const Visitor& visit) override;
  bool OffersFew(const lang::nosql::Condition& condition, std::size_t most) override;

 private:
  // Confines `request` to the keys that could match. It then points into the result.
  std::vector<store::KeySpan> Confine(Request& request, std::string_view from_key) const;
  [[nodiscard]] Status Search(Request request, std::string_view from_key, const Visitor& visit);

  Indexes& indexes_;
  const store::KeySpan scope_;
};

}  // namespace parallax::index
