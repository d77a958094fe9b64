#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <stop_token>
#include <string>

#include "jobs/mirror/mapping.h"
#include "jobs/mirror/memos.h"
#include "jobs/mirror/placer.h"

namespace parallax::jobs::mirror {

// The groups that one transaction changes. Each gets its row once, however many of its documents
// have changed. Requires a mapping that groups.
class Groups {
 public:
  Groups(Memos& memos, Mapping& mapping, Placer& placer);
  ~Groups();

  // Takes back what the document gave before, and adds what it gives now. Gives the size of that.
  [[nodiscard]] Result<std::size_t> Update(const std::string& origin, const Version& version,
                                           const Placer::Subject& subject,
                                           const std::stop_token& stop);

  // Places the rows, and ends the use of the groups.
  [[nodiscard]] Status Finish(const std::stop_token& stop);

 private:
  class Group;

  [[nodiscard]] Result<Group*> Touch(std::string_view name);
  [[nodiscard]] Status TakeBack(std::string_view output);
  [[nodiscard]] Status Publish(const std::string& name, Group& group, const std::stop_token& stop);

  Memos& memos_;
  Mapping& mapping_;
  Placer& placer_;
  std::map<std::string, std::unique_ptr<Group>, std::less<>> groups_;
};

}  // namespace parallax::jobs::mirror
