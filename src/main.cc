#include "cli/command_line.h"

int main(int argc, char** argv) { return parallax::cli::RunCommandLine(argc, argv); }
