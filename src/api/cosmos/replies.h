#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/result.h"
#include "net/http.h"
#include "store/catalog.h"

// The parts of a reply that the SDKs rely on.
namespace parallax::api::cosmos {

// Values of Error::number.
inline constexpr int kPartitionKeyMismatch = 1001;
inline constexpr int kSessionNotAvailable = 1002;
inline constexpr int kParentMissing = 1003;
inline constexpr int kContainerRecreated = 1024;
inline constexpr int kResponseTooLarge = 3402;

[[nodiscard]] std::unexpected<Error> WithSubStatus(std::unexpected<Error> failure, int sub_status);

// Request units: 1 for each KiB read and 5 for each written, counting a part as a whole.
std::size_t ReadCharge(std::size_t bytes);
std::size_t WriteCharge(std::size_t bytes);

net::Response MakeResponse(int status, std::string body, std::size_t charge = 1);
net::Response ErrorResponse(const Error& error);

// One page of a list of resources.
class FeedPage {
 public:
  FeedPage(std::string_view parent_rid, std::string_view list_name);

  std::size_t count() const { return count_; }
  std::size_t bytes() const { return body_.size(); }

  // Gives the text to append the next resource to.
  std::string& Add();

  // An empty `continuation` makes this the last page.
  net::Response Finish(std::string_view continuation = {}) &&;

 private:
  std::string body_;
  std::size_t count_ = 0;
};

}  // namespace parallax::api::cosmos
