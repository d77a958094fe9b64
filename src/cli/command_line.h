#pragma once

namespace parallax::cli {

// Gives the exit status: 0 for success, 1 if the command failed, 2 if it was misspelt.
int RunCommandLine(int argument_count, char** arguments);

}  // namespace parallax::cli
