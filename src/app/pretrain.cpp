#include "commands.hpp"
namespace psgd { void pretrain_command(const JobArguments&, const std::string&) {} }
