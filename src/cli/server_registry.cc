#include "cli/server_registry.h"

#include <cstdlib>

#include <fcntl.h>
#include <sys/file.h>

#include "base/crypto.h"
#include "base/file_system.h"
#include "document/json_writer.h"
#include "document/parser.h"

namespace parallax::cli {
namespace {

using Path = std::filesystem::path;

Result<LocalServer> ReadEntry(const Path& path) {
  ASSIGN_OR_RETURN(const Descriptor file, Descriptor::Open(path, O_RDONLY));
  if (::flock(file.get(), LOCK_SH | LOCK_NB) == 0) {
    RETURN_IF_ERROR(FileSystem::Local().Remove(path));
    return Fail(ErrorCode::kNotFound, "the server is gone");
  }
  ASSIGN_OR_RETURN(const std::string text, FileSystem::Local().ReadWhole(path));
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* entry, parser.ParseObject(text));
  const auto member = [&](std::string_view name) { return std::string((*entry)[name].string()); };
  return LocalServer{member("endpoint"), member("key"), member("certificate"), member("data")};
}

}  // namespace

Result<Path> RegistryFolder() {
  if (const char* state = std::getenv("XDG_STATE_HOME"); state != nullptr && *state != '\0') {
    return Path(state) / "parallax";
  }
  if (const char* home = std::getenv("HOME")) return Path(home) / ".local/state/parallax";
  return Fail(ErrorCode::kNotFound, "neither XDG_STATE_HOME nor HOME is set");
}

Result<Registration> Registration::Make(const LocalServer& server) {
  std::string text;
  document::JsonWriter json(text);
  json.BeginObject().Key("endpoint").String(server.endpoint).Key("key").String(server.key);
  json.Key("certificate")
      .String(server.certificate_file)
      .Key("data")
      .String(server.data_folder)
      .EndObject();

  FileSystem& files = FileSystem::Local();
  ASSIGN_OR_RETURN(const Path folder, RegistryFolder());
  RETURN_IF_ERROR(files.CreateFolder(folder));
  FindLocalServers();
  // It takes its name only once it is locked, or it would pass for a dead server's.
  const Path draft = folder / RandomUuid();
  const Path path = draft.string() + ".json";
  ASSIGN_OR_RETURN(const auto file, files.Create(draft));
  RETURN_IF_ERROR(file->Append(text));
  ASSIGN_OR_RETURN(Descriptor lock, Descriptor::Open(draft, O_RDONLY));
  if (::flock(lock.get(), LOCK_EX) != 0) return FailedCall("lock", draft);
  RETURN_IF_ERROR(files.Rename(draft, path));
  return Registration(path, std::move(lock));
}

Registration::~Registration() {
  if (!path_.empty()) std::ignore = FileSystem::Local().Remove(path_);
}

std::vector<LocalServer> FindLocalServers() {
  std::vector<LocalServer> servers;
  const Result<Path> folder = RegistryFolder();
  if (!folder) return servers;
  for (const std::string& name :
       FileSystem::Local().List(*folder).value_or(std::vector<std::string>())) {
    if (!name.ends_with(".json")) continue;
    if (Result<LocalServer> server = ReadEntry(*folder / name))
      servers.push_back(*std::move(server));
  }
  return servers;
}

}  // namespace parallax::cli
