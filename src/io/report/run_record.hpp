#pragma once

#include <string>

#include "numerics/payload.hpp"
#include "report/progress.hpp"
#include "report/summary.hpp"
#include "storage/run_folder.hpp"

namespace psgd {

/// What a report shows of one run.
struct RunRecord {  // NOLINT(bugprone-exception-escape): a JSON value allocates as it is freed
  std::string name;
  Summary summary;
  History history;
  Attachments attachments;
  std::string job;
  Shape shape;  ///< empty if there is no x to show
  Payload x;
  SliceReader stored_slice;  ///< in place of x, for a stack whose slabs are on disk

  /// Of a result with three axes.
  [[nodiscard]] Vector slice(std::size_t index) const {
    const std::size_t size = shape[1] * shape[2];
    return stored_slice ? stored_slice(index)
                        : Vector::copy_of(x.values[{index * size, (index + 1) * size}]);
  }

  /// With the stored slices, if it has such.
  [[nodiscard]] Payload whole_x() const;

  /// Null if there is no such array among the attachments.
  [[nodiscard]] const Array* attached(const std::string& array) const {
    const auto found = attachments.arrays.find(array);
    return found == attachments.arrays.end() ? nullptr : &found->second;
  }
};

/// The summary of a run that has ended, or else its last progress. Throws if the folder holds no
/// run.
Summary read_status(const RunFolder& folder);

/// From the result, or from the checkpoint of a run that is live or was killed.
RunRecord read_record(RunFolder& folder, const Say& tell = say);

}  // namespace psgd
