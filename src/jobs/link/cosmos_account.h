#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "document/parser.h"
#include "jobs/link/upstream.h"
#include "jobs/trigger/endpoint.h"

namespace parallax::jobs::link {

// Spaces out all the requests of one link. Thread-safe.
class Throttle {
 public:
  void Delay(std::chrono::duration<double> time);
  [[nodiscard]] Status Wait(const std::stop_token& stop);

 private:
  std::mutex mutex_;
  std::chrono::steady_clock::time_point ready_;  // Guarded by mutex_.
};

// A stretch of effective partition keys that lies in one partition key range, and a place in it.
// A split cuts a slice in two, and a merge leaves two in one range.
struct Slice {
  std::string start;
  std::string end = "FF";
  std::string range;  // Its id. Empty until that is known.
  bool is_whole_range = false;
  std::string token;    // The etag of a feed, or the continuation of a query.
  std::string session;  // Keeps a query from a replica that is behind the feed.

  // For the follower.
  std::string token_after_load;
  std::string goal;  // An etag that it has yet to reach.
  std::chrono::steady_clock::time_point due;
  Timestamp current_as_of;
};

// A Cosmos DB account, through its REST API. It waits out throttling, and tries again after a brief
// outage. A request that the source refuses as bad fails with kInvalidArgument.
class CosmosAccount final : public Upstream {
 public:
  enum class Feed : std::uint8_t { kLatestVersion, kAllVersions };

  // A container of the source. With a `rid`, one that is created again under its name is refused.
  struct Remote {
    Name name;
    std::string rid;
    std::string definition;
  };

  // The arguments must outlive the result.
  [[nodiscard]] static Result<std::unique_ptr<CosmosAccount>> Make(const Settings& settings,
                                                                   Throttle& throttle);

  [[nodiscard]] Result<std::vector<Remote>> List(const std::stop_token& stop);

  // These read the next page of slices[index], which they cut up first if its range has split. They
  // move its token, and give its rows, which are valid until the next request.
  // A feed gives null if there is nothing new, and a query has ended once its token is empty.
  [[nodiscard]] Result<const document::Value*> ReadFeed(const Remote& remote, Feed feed,
                                                        std::vector<Slice>& slices,
                                                        std::size_t index,
                                                        const std::stop_token& stop);
  [[nodiscard]] Result<const document::Value*> ReadQuery(const Remote& remote,
                                                         std::string_view query,
                                                         std::vector<Slice>& slices,
                                                         std::size_t index,
                                                         const std::stop_token& stop);

  // Cuts the slices along the container's present ranges, and keeps their order.
  [[nodiscard]] Status Reslice(const Remote& remote, std::vector<Slice>& slices,
                               const std::stop_token& stop);

  Result<std::vector<Name>> ListNames(const std::stop_token& stop) override;
  Status Scan(const store::Container& local, const Visitor& visit,
              const std::stop_token& stop) override;
  Result<Row> Fetch(const store::Container& local, std::string_view like,
                    const std::stop_token& stop) override;

 private:
  struct Request {
    std::vector<std::string> steps;  // Of the path.
    std::vector<std::string> headers;
    std::string body;  // If there is one, it is a POST.
  };

  CosmosAccount(const Settings& settings, Throttle& throttle,
                std::unique_ptr<trigger::Endpoint> endpoint)
      : settings_(settings), throttle_(throttle), endpoint_(std::move(endpoint)) {}

  [[nodiscard]] Result<int> SendOnce(const Request& request, const std::stop_token& stop);
  // Gives the reply, or null for a 304.
  [[nodiscard]] Result<const document::Value*> Send(const Request& request,
                                                    const std::stop_token& stop);
  [[nodiscard]] std::unexpected<Error> Refusal(int status);
  [[nodiscard]] Status ReadAll(const std::vector<std::string>& steps, std::string_view property,
                               const std::function<void(const document::Value&)>& visit,
                               const std::stop_token& stop);
  [[nodiscard]] Result<const document::Value*> ReadSlice(const Remote& remote, Request request,
                                                         std::vector<Slice>& slices,
                                                         std::size_t index,
                                                         const std::stop_token& stop);

  const Settings& settings_;
  Throttle& throttle_;
  const std::unique_ptr<trigger::Endpoint> endpoint_;
  document::Parser parser_;
};

// Fails only if the document has no key that Parallax could use.
[[nodiscard]] Result<store::DocumentKey> KeyOfItem(const store::Container& local,
                                                   const document::Value& document);
[[nodiscard]] Result<Row> RowOfItem(const store::Container& local, const document::Value& document);

}  // namespace parallax::jobs::link
