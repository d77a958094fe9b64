#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace parallax::audit {

struct Actor {
  std::string who;  // Such as "primary key" or "login ada". Empty for one who proved nothing.
  std::string address;
  std::string protocol;
};

// Something that was done or tried. It holds names and choices, and never the text of a statement,
// a request or an error, since any of those may quote a secret or a document.
struct Event {
  Actor actor;
  std::string action;
  std::string target;
  std::vector<std::pair<std::string_view, std::string>> details;
  // For what programs do again and again, such as reading the keys. A success is recorded once an
  // hour for each actor, without the target.
  bool is_routine = false;
};

// For a credential that is refused. `login` must be one that exists: people type passwords there.
inline Event SignIn(std::string_view address, std::string_view protocol,
                    std::string_view login = {}) {
  return {{"", std::string(address), std::string(protocol)}, "sign in", std::string(login)};
}

}  // namespace parallax::audit
