#include "launch/status_file.hpp"

#include <cstring>
#include <fstream>

#include "base/error.hpp"
#include "base/process.hpp"

namespace psgd {

StatusFile StatusFile::begin(const std::filesystem::path& path) {
  StatusFile file;
  if (path.empty()) return file;
  file.path_ = std::filesystem::absolute(path);
  if (!(std::ofstream(path) << "server=" << Process::self().host << std::endl))
    throw input_error("{}: cannot be written ({}); name another --status-file", path.string(),
                      std::strerror(errno));
  return file;
}

void StatusFile::append(const std::string& line) const {
  if (!path_.empty()) std::ofstream(path_, std::ios::app) << line;
}

}  // namespace psgd
