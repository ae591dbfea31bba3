#include "cli/cli.h"

int main(int argc, char** argv) { return lakeload::RunCommandLine(argc, argv); }
