#include "cli/programs.h"

int main(int argc, char** argv) { return zkch::cli::RunZkch(argc, argv); }
