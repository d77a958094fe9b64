#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/result.h"
#include "flow/journal.h"
#include "jobs/ledger.h"
#include "store/store.h"

// What a restore does to jobs. Nothing else may be using the store.
namespace parallax::backup {

// How far the jobs had come in a backup.
//
// A restore to a later time moves the store on, but has the jobs' files only as the backup does.
// So jobs go back to these places, and write what the files lack from the log. One whose output
// is in the store finds there how far it really is, as it would after a crash.
class JobPlaces {
 public:
  [[nodiscard]] static Result<JobPlaces> Read(store::Store& store);
  [[nodiscard]] Status ReturnTo(store::Store& store) const;

 private:
  std::map<jobs::JobId, jobs::Record> records_;
  std::map<jobs::JobId, std::map<std::string, flow::Memory::Position>> positions_;
};

// Pauses the jobs that can reach beyond the server, and gives their names. The server that the
// backup came from may still be running them.
[[nodiscard]] Result<std::vector<std::string>> PauseOutwardJobs(store::Store& store);

}  // namespace parallax::backup
