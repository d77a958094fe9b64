#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "document/bson.h"
#include "jobs/link/upstream.h"

namespace parallax::jobs::link {

// Checks `mongo_uri`. Fills in the origin, and the database if only the URI names one.
[[nodiscard]] Status ReadMongoUri(Settings& settings);

// A replica set or a sharded cluster, through libmongoc. It reads only what a majority has, which
// no failover takes back. An error of the source's own has its code as Error::number.
class MongoCluster final : public Upstream {
 public:
  // Its batches are read where the driver received them. Must not outlive the cluster.
  class Cursor {
   public:
    virtual ~Cursor() = default;

    // The latest reply, and the documents in it. They are valid until the next call.
    virtual bson::Value reply() const = 0;
    virtual bson::Value batch() const = 0;
    virtual bool has_more() const = 0;

    // A change stream waits for up to `wait`, and any other cursor must be given none.
    [[nodiscard]] virtual Status More(std::chrono::milliseconds wait) = 0;
  };

  struct Remote {
    Name name;
    std::string description;  // BSON, from listCollections.
  };

  // `settings` must outlive the result.
  [[nodiscard]] static Result<std::unique_ptr<MongoCluster>> Make(const Settings& settings);
  ~MongoCluster() override;

  // Views too, but nothing that is MongoDB's own.
  [[nodiscard]] Result<std::vector<Remote>> List();
  [[nodiscard]] Result<std::vector<std::string>> ListIndexes(const Name& name);

  // The cluster time of a write no earlier than any that has been acknowledged, or 0 if the source
  // keeps no such time.
  [[nodiscard]] Result<std::uint64_t> TimeOfLastWrite();

  // The changes in the link's scope after a token, or from now. Its first batch is empty.
  [[nodiscard]] Result<std::unique_ptr<Cursor>> Watch(bson::Value token);

  // These see every write up to the cluster time `after`.
  // All documents in the order of `_id`, from `first_id` if that exists.
  [[nodiscard]] Result<std::unique_ptr<Cursor>> ReadInOrder(const Name& name, bson::Value first_id,
                                                            std::uint64_t after);
  // Adds a row for each id.
  [[nodiscard]] Status LookUp(const Name& name, std::span<const bson::Value> ids,
                              std::uint64_t after, std::vector<Row>& rows);

  Status CheckHasFeed() override;
  Result<std::vector<Name>> ListNames(const std::stop_token& stop) override;
  Status Scan(const store::Container& local, const Visitor& visit,
              const std::stop_token& stop) override;
  Result<Row> Fetch(const store::Container& local, std::string_view like,
                    const std::stop_token& stop) override;

 private:
  class Driver;

  MongoCluster(const Settings& settings, std::unique_ptr<Driver> driver);

  [[nodiscard]] Status ReadAll(const std::string& database, bson::Value command,
                               const std::function<Status(bson::Value)>& visit);

  const Settings& settings_;
  const std::unique_ptr<Driver> driver_;
};

Row RowOfDocument(bson::Value document);

}  // namespace parallax::jobs::link
