#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "document/json_writer.h"
#include "document/value.h"
#include "index/collection_terms.h"
#include "lang/nosql/access.h"

namespace parallax::index {

// Several paths sorted together. Those whose ordering descends are kept with their bits flipped.
using Composite = std::vector<lang::nosql::Ordering>;

// What a container's `indexingPolicy` asks for. Immutable, and cheap to copy.
class Policy {
  struct Node;

 public:
  // A path, as the policy sees it. Must not outlive the policy.
  class Place {
   public:
    Place Property(std::string_view name) const;
    Place Element() const;

    bool is_included() const;
    bool includes_any_below() const { return includes_rest_ || node_ != nullptr; }

   private:
    friend class Policy;
    Place(const Node* node, bool inherited);

    const Node* node_;    // Null if no rule names this path or one below it.
    bool includes_rest_;  // What the nearest rule that ends in * says.
  };

  // A missing or null policy indexes everything. Refuses one that Cosmos would.
  [[nodiscard]] static Result<Policy> Of(const document::Value& json);

  // The indexes of a collection. It covers no path for NoSQL queries, and is off if there are none.
  static Policy Of(const store::CollectionSettings& collection);

  bool is_off() const { return is_off_; }
  Place root() const { return {root_.get(), false}; }
  bool Covers(const lang::nosql::Path& path) const;
  const std::vector<Composite>& composites() const { return composites_; }
  const std::vector<CollectionTerms>& collection_indexes() const { return collection_indexes_; }

  // The same for policies that make the same entries from the same rules.
  std::uint64_t fingerprint() const { return fingerprint_; }

 private:
  struct Node {
    std::optional<bool> includes_value;  // By a rule that ends in ?.
    std::optional<bool> includes_all;    // By one that ends in *.
    std::map<std::string, std::unique_ptr<Node>, std::less<>> properties;
    std::unique_ptr<Node> element;

    [[nodiscard]] Status AddRule(std::string_view path, bool includes);
    Node& Property(const std::string& name);
  };

  Policy() = default;

  bool is_off_ = false;
  std::shared_ptr<const Node> root_;
  std::vector<Composite> composites_;
  std::vector<CollectionTerms> collection_indexes_;
  std::uint64_t fingerprint_ = 0;
};

// Writes a policy that Policy::Of accepts with its defaults spelt out, as Cosmos gives one back.
void WriteWithDefaults(const document::Value& policy, document::JsonWriter& json);

inline constexpr std::string_view kTimestampProperty = "_ts";

}  // namespace parallax::index
