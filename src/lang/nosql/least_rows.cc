#include "lang/nosql/least_rows.h"

namespace parallax::lang::nosql {
namespace {

std::size_t BytesOf(const std::string& key, const std::string& row) {
  return key.size() + row.size() + 3 * sizeof(std::string);
}

}  // namespace

void LeastRows::Offer(std::string key, std::string row) {
  const std::size_t bytes = BytesOf(key, row);
  if (!Wants(key) || rows_.contains(key)) return;
  rows_[std::move(key)] = std::move(row);
  bytes_ += bytes;
  context_.Hold(bytes);
  while (rows_.size() > fewest_ && (rows_.size() > most_ || bytes_ > most_bytes_)) {
    auto greatest = rows_.extract(std::prev(rows_.end()));
    bytes_ -= BytesOf(greatest.key(), greatest.mapped());
    context_.Release(BytesOf(greatest.key(), greatest.mapped()));
    next_key_ = std::move(greatest.key());
  }
}

}  // namespace parallax::lang::nosql
