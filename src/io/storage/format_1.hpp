#pragma once

#include "run/checkpoint.hpp"
#include "storage/hdf5_file.hpp"

namespace psgd {

/// Completes a checkpoint of format 1, of which all that format 2 stores alike has been read.
void migrate_format_1(const Hdf5File& file, Checkpoint& checkpoint);

}  // namespace psgd
